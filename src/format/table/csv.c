#include "format/table/csv.h"

#include <string.h>

static char *skip_blanks(char *at, char separator)
{
    for (;;) {
        if (*at == ' ' || (*at == '\t' && separator != '\t'))
            at++;
        else if (*at == '\xc2' && at[1] == '\xa0')
            at += 2;
        else
            return at;
    }
}

static bool ends_cell(char c, char separator)
{
    return c == separator || c == '\n' || !c || (c == '\t' && separator == ' ');
}

/* NULL for a stray quote, which is then plain text and cannot swallow the rows after it. */
static char *find_closing_quote(char *opening, char separator)
{
    char *at = opening;
    while ((at = strchr(at + 1, '"')) && at[1] == '"')
        at++;
    if (!at ||
        (!ends_cell(at[1], separator) && !ends_cell(*skip_blanks(at + 1, separator), separator)))
        return NULL;
    return at;
}

/* Moves a cell's text down to `to` and returns its end; csv->next is left on what ended it. */
static char *copy_cell(struct csv *csv, char *to)
{
    char separator = csv->separator, *from = skip_blanks(csv->next, separator), *start = to;
    /* Spreadsheets keep a cell as text with ="..." or an apostrophe. */
    char *opening = from + (from[0] == '=' && from[1] == '"');
    char *closing = *opening == '"' ? find_closing_quote(opening, separator) : NULL;
    bool apostrophe = *from == '\'';
    if (closing) {
        for (from = skip_blanks(opening + 1, ' '); from < closing; from++) {
            csv->lines_passed += *from == '\n';
            from += *from == '"';
            *to++ = *from;
        }
        from = separator == ' ' ? closing + 1 : skip_blanks(closing + 1, separator);
    } else {
        for (from += apostrophe; !ends_cell(*from, separator); from++)
            *to++ = *from;
    }
    csv->next = from;
    while (to > start) {
        if (to[-1] == ' ' || to[-1] == '\t' || (apostrophe && to[-1] == '\''))
            to--;
        else if (to - start >= 2 && to[-2] == '\xc2' && to[-1] == '\xa0')
            to -= 2;
        else
            break;
    }
    return to;
}

static void cut_row(struct csv *csv, struct csv_row *row)
{
    char *to = csv->next, *first = skip_blanks(csv->next, csv->separator);
    row->line = csv->lines_passed + 1;
    row->comment = *first == '#';
    row->count = row->filled = 0;
    csv->next = first + row->comment;
    for (;;) {
        char *cell = to;
        to = copy_cell(csv, to);
        char end = *csv->next;
        if (row->count < CSV_MAX_COLUMNS)
            row->cells[row->count] = cell;
        row->count++;
        if (to > cell)
            row->filled = row->count;
        *to++ = '\0';
        csv->next += end != '\0';
        if (!end || end == '\n') {
            row->unterminated = !end;
            csv->lines_passed++;
            return;
        }
    }
}

bool csv_next_row(struct csv *csv, struct csv_row *row)
{
    while (*csv->next) {
        cut_row(csv, row);
        if (row->filled)
            return true;
    }
    return false;
}
