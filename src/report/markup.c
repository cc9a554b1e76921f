#include "report/markup.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report/html/page.h"

void markup_table(enum markup markup, struct table *table, size_t heading_rows, FILE *out)
{
    if (markup == MARKUP_TEXT) {
        table_print(table, out);
        return;
    }
    /* A browser breaks the headings' lines itself, and has the degree sign. */
    struct table joined = {.columns = table->columns, .left_columns = table->left_columns};
    char **cells = table->cells.items;
    size_t skipped = (heading_rows - 1) * table->columns;
    for (size_t i = skipped; i < table->cells.count; i++) {
        const char *above = i < 2 * skipped ? cells[i - skipped] : "";
        size_t digits = strspn(cells[i], "-0123456789");
        if (i % table->columns >= table->left_columns && strcmp(cells[i] + digits, " C") == 0)
            table_add(&joined, "%.*s °C", (int)digits, cells[i]);
        else
            table_add(&joined, "%s%s%s", above, *above ? " " : "", cells[i]);
    }
    html_table(out, &joined);
    text_list_clear(&table->cells);
}

void markup_note(enum markup markup, FILE *out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    if (markup == MARKUP_TEXT)
        paragraph_print(out, 2, "%s", text);
    else
        html_note(out, "%s", text);
    free(text);
}

void markup_break(enum markup markup, FILE *out)
{
    if (markup == MARKUP_TEXT)
        fputc('\n', out);
}

void markup_further_table(enum markup markup, struct table *table, FILE *out)
{
    if (table->cells.count > table->columns) {
        markup_break(markup, out);
        markup_table(markup, table, 1, out);
    }
    text_list_clear(&table->cells);
}
