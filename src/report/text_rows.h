/* Tables of hosts, rounds or GPUs, in full or summarised. */
#pragma once

#include "base/table.h"
#include "report/columns.h"
#include "report/markup.h"

struct rows {
    const struct column *columns;
    enum markup markup;
    struct text_list labels;
    const void **figures; /* for each label; lent */
    size_t count;
};

void rows_add(struct rows *rows, const void *figures, const char *format, ...) PRINTF_LIKE(3, 4);

/*
 * Prints and frees the rows, under a heading of two lines, and then `all` unless it is NULL. More
 * than `most` become the least, median and most of each column, and a few outliers; `noun` then
 * says what was counted.
 */
void rows_print(struct rows *rows, const char *const heading[2], const void *all, size_t most,
                const char *noun, FILE *out);
