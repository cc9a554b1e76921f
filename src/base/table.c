#include "base/table.h"

#include <string.h>

#define NARROWEST_FIRST_COLUMN 6

void table_add(struct table *table, const char *format, ...)
{
    char cell[512];
    TEXT_FORMAT(cell, format);
    text_list_add(&table->cells, cell);
}

struct table table_start(const char *const *headings)
{
    struct table table = {.left_columns = 1};
    for (; headings[table.columns]; table.columns++)
        table_add(&table, "%s", headings[table.columns]);
    return table;
}

/* Names that are alike mostly differ at one end. Returns the columns used. */
static size_t print_shortened(FILE *out, const char *text, size_t width)
{
    size_t full = text_width(text), head = (width - 2) / 2;
    char shown[512];
    snprintf(shown, sizeof shown, "%.*s..%s", (int)text_fit(text, head), text,
             text + text_fit(text, full - (width - 3 - head)));
    fputs(shown, out);
    return text_width(shown);
}

static void print_row(const struct table *table, char *const *cells, const size_t *widths,
                      size_t gap, FILE *out)
{
    size_t owed = 0; /* spaces are written only once something follows them */
    for (size_t i = 0; i < table->columns; i++) {
        size_t width = text_width(cells[i]);
        if (width > widths[i]) {
            owed = widths[i] - print_shortened(out, cells[i], widths[i]) + gap;
            continue;
        }
        size_t before = i < table->left_columns ? 0 : widths[i] - width;
        owed += before;
        if (width) {
            fprintf(out, "%*s%s", (int)owed, "", cells[i]);
            owed = 0;
        }
        owed += widths[i] - width - before + gap;
    }
    fputc('\n', out);
}

void table_print(struct table *table, FILE *out)
{
    size_t widths[TABLE_MAX_COLUMNS] = {0}, rest = 0, gaps = table->columns - 1;
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t width = text_width(table->cells.items[i]), *widest = &widths[i % table->columns];
        *widest = width > *widest ? width : *widest;
    }
    for (size_t i = 1; i < table->columns; i++)
        rest += widths[i];
    size_t gap = widths[0] + rest + 2 * gaps <= PAGE_WIDTH ? 2 : 1;
    rest += gap * gaps;
    if (widths[0] + rest > PAGE_WIDTH)
        widths[0] =
            rest + NARROWEST_FIRST_COLUMN < PAGE_WIDTH ? PAGE_WIDTH - rest : NARROWEST_FIRST_COLUMN;
    for (size_t i = 0; i + table->columns <= table->cells.count; i += table->columns)
        print_row(table, table->cells.items + i, widths, gap, out);
    text_list_clear(&table->cells);
}

/* The last space within the limit that does not part a number from its unit; else any; else 0. */
static size_t break_before(const char *text, size_t limit)
{
    size_t fallback = 0;
    for (size_t at = limit; at > 0; at--) {
        if (text[at] != ' ')
            continue;
        if (text[at - 1] < '0' || text[at - 1] > '9')
            return at;
        fallback = fallback ? fallback : at;
    }
    return fallback;
}

void paragraph_print(FILE *out, int indent, const char *format, ...)
{
    char whole[8192];
    TEXT_FORMAT(whole, format);

    int margin = 0;
    for (const char *text = whole; *text; margin = indent) {
        size_t length = text_fit(text, (size_t)(PAGE_WIDTH - margin));
        size_t space = text[length] ? break_before(text, length) : 0;
        length = space ? space : length;
        fprintf(out, "%*s%.*s\n", margin, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}
