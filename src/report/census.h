/* Who should have taken part in a run, against who did. */
#pragma once

#include "report/report.h"

/* Fills the report's gaps, warns of them, and marks rounds and the run as incomplete or failed. */
int census_take(struct report *report, const struct round_plan *plans, size_t plan_count);

void census_clear(struct report_gaps *gaps);
