/* Tables and their notes, as plain text or as HTML. */
#pragma once

#include "base/table.h"

enum markup {
    MARKUP_TEXT,
    MARKUP_HTML
};

/* Frees the cells. The first so many rows, one or two, are the heading. */
void markup_table(enum markup markup, struct table *table, size_t heading_rows, FILE *out);
void markup_note(enum markup markup, FILE *out, const char *format, ...) PRINTF_LIKE(3, 4);

/* What parts two tables. */
void markup_break(enum markup markup, FILE *out);

/* A break and then a table with one row of headings, unless it has no other. Frees the cells. */
void markup_further_table(enum markup markup, struct table *table, FILE *out);
