/* Tables as perun prints them: Markdown, with every column aligned right. */
#pragma once

#include <stdio.h>

#include "base/text.h"

#define MARKDOWN_MOST_COLUMNS 12

struct markdown {
    const char *const *headings;
    size_t columns;
    size_t sort_by[2];      /* the first as text, and then the second with numbers by value */
    struct text_list cells; /* row after row */
};

void markdown_add(struct markdown *table, const char *text);

/* Prints it without the columns that are empty throughout, and frees its cells. */
void markdown_print(struct markdown *table, FILE *out);
