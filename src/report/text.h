/* The parts of the text report. */
#pragma once

#include "base/table.h"
#include "report/columns.h"
#include "report/report.h"

/* Marks a figure that rests on the model. */
static inline const char *text_mark(struct energy energy)
{
    return energy.basis == BASIS_MODELLED ? "~" : "";
}

void text_print_hosts(const struct report *report, FILE *out);
void text_print_gpus(const struct report *report, FILE *out);
void text_print_footprint(const struct report *report, FILE *out);
