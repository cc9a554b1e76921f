/* Finds a table's separator and header, from the start of its text. */
#pragma once

#include "format/table/csv.h"

struct table_layout {
    char separator;
    uint32_t header_line;
    size_t key_column;  /* one that each row of data fills with a time or a number */
    size_t least_cells; /* rows with fewer are torn; some writers leave out empty last cells */
};

/* -ENODATA if no row of names has rows of values under it. */
int table_layout_find(const char *text, struct table_layout *layout);

/* Whether no cell is a number or a time. */
bool table_row_is_text(const struct csv_row *row);
