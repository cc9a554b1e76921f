/* Text laid out for a narrow terminal or a log: tables and paragraphs. */
#pragma once

#include <stdio.h>

#include "base/text.h"

#define PAGE_WIDTH 79
#define TABLE_MAX_COLUMNS 12

struct table {
    size_t columns;
    size_t left_columns;    /* so many are aligned left, and the rest right */
    struct text_list cells; /* row after row */
};

/* With its headings, which end with NULL. The first column is aligned left. */
struct table table_start(const char *const *headings);

void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints it and frees its cells. Where it is too wide, the first column loses its middle. */
void table_print(struct table *table, FILE *out);

/* Wraps at spaces, indenting the later lines. A word longer than a line is broken. */
void paragraph_print(FILE *out, int indent, const char *format, ...) PRINTF_LIKE(3, 4);
