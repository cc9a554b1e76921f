/* Cuts text into rows and cells, in place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CSV_MAX_COLUMNS 4096

struct csv {
    char *next;     /* the text not yet cut, with "\n" line ends */
    char separator; /* ' ' stands for any run of blanks */
    uint32_t lines_passed;
};

struct csv_row {
    uint32_t line;                /* from 1 */
    bool comment;                 /* began with '#', which the first cell lacks */
    bool unterminated;            /* the text ended before the line did */
    size_t count;                 /* may exceed CSV_MAX_COLUMNS, but only so many cells are kept */
    size_t filled;                /* the count, less empty cells at the end */
    char *cells[CSV_MAX_COLUMNS]; /* without quotes or outer blanks; each follows the last's NUL */
};

/* Passes over rows with nothing in them. False at the end of the text. */
bool csv_next_row(struct csv *csv, struct csv_row *row);
