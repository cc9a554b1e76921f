/* A column of numbers, where other cells tell whether 1.234 is about one or over a thousand. */
#pragma once

#include "format/table/number.h"
#include "format/table/table.h"

struct number_column {
    const struct csv_table *table;
    size_t column;
    char presumed; /* from number_column_presume, for when no cell shows the mark; or 0 */
    struct text_list *warnings;
    char mark; /* the decimal mark, once a cell has made it necessary to know; start it at 0 */
};

/* 1 if the cell begins with a number, 0 if not, or a failure if it could be either of two. */
int number_column_get(struct number_column *numbers, size_t row, struct number *number,
                      struct error *err);

/* The mark in a cell such as 73,634 that would pass `largest` if it were thousands; else 0. */
char number_column_presume(const struct csv_table *table, size_t column, double largest);
