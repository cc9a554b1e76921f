/* The totals of all of an application's runs. */
#pragma once

#include "report/report.h"

/*
 * Fills report->all_runs from the runs beside this one. The report, unless it has a window, stands
 * for its own run. With `remember`, it is that run as recorded, and the cache is brought up to
 * date.
 */
void history_total(const char *run_folder, struct report *report, bool remember);
