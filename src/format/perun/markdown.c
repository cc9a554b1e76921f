#include "format/perun/markdown.h"

#include <stdlib.h>
#include <string.h>

void markdown_add(struct markdown *table, const char *text)
{
    char cell[512];
    TEXT_COPY(cell, text);
    text_list_add(&table->cells, cell);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    char *const *a = left, *const *b = right;
    const size_t *by = context;
    int order = strcmp(a[by[0]], b[by[0]]);
    return order ? order : strverscmp(a[by[1]], b[by[1]]);
}

static void print_row(const char *const *cells, const size_t *widths, size_t columns, FILE *out)
{
    for (size_t i = 0; i < columns; i++) {
        if (widths[i])
            fprintf(out, "| %*s%s ", (int)(widths[i] - text_width(cells[i])), "", cells[i]);
    }
    fputs("|\n", out);
}

void markdown_print(struct markdown *table, FILE *out)
{
    size_t widths[MARKDOWN_MOST_COLUMNS] = {0}, columns = table->columns;
    size_t rows = table->cells.count / columns;
    char **cells = table->cells.items;
    if (rows)
        qsort_r(cells, rows, columns * sizeof *cells, compare_rows, table->sort_by);
    for (size_t i = 0; i < rows * columns; i++) {
        size_t width = text_width(cells[i]), least = strlen(table->headings[i % columns]) + 2;
        width = width && width < least ? least : width;
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    print_row(table->headings, widths, columns, out);
    for (size_t i = 0; i < columns; i++) {
        for (size_t k = 0; widths[i] && k < widths[i] + 3; k++)
            fputc(!k ? '|' : k == widths[i] + 2 ? ':' : '-', out);
    }
    fputs("|\n", out);
    for (size_t row = 0; row < rows; row++)
        print_row((const char *const *)cells + row * columns, widths, columns, out);
    text_list_clear(&table->cells);
}
