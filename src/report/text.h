/* The parts of the text report. */
#pragma once

#include "base/table.h"
#include "report/columns.h"
#include "report/markup.h"
#include "report/report.h"

/* Marks a figure that rests on the model. */
static inline const char *text_mark(struct energy energy)
{
    return energy.basis == BASIS_MODELLED ? "~" : "";
}

/* When it ran, and how it ended. */
#define TEXT_WHEN_SIZE 320
const char *text_when(char text[TEXT_WHEN_SIZE], const struct report *report);

void text_print_hosts(const struct report *report, enum markup markup, FILE *out);
void text_print_rounds(const struct report *report, enum markup markup, FILE *out);
void text_print_gpus(const struct report *report, enum markup markup, FILE *out);
void text_print_curve(const struct report *report, FILE *out);

/* These print paragraphs only, which the HTML page takes over. */
void text_print_energy(const struct report *report, FILE *out);
void text_print_activity(const struct report *report, FILE *out);
void text_print_caveats(const struct report *report, FILE *out);
void text_print_footprint(const struct report *report, FILE *out);
