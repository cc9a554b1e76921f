/* Users' text in a CSV file that may be opened in a spreadsheet. */
#pragma once

#include <stdio.h>

/*
 * Writes one cell, without a separator, in quotes where it needs them. A spreadsheet would run a
 * cell that begins like a formula, so such a one gets an apostrophe in front.
 */
void csv_cell_write(FILE *out, const char *text);

/* The same, after a comma. */
static inline void csv_cell_append(FILE *out, const char *text)
{
    putc_unlocked(',', out);
    csv_cell_write(out, text);
}
