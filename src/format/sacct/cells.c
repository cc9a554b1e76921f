/* sacct escapes nothing, so the forms of the other columns must tell where a text ends. */
#include <string.h>

#include "base/array.h"
#include "format/sacct/layout.h"

static const char *after_quotes(const char *at, const char *end)
{
    for (const char *quote = at + 1; quote < end; quote += 2) {
        if (!(quote = memchr(quote, '"', (size_t)(end - quote))))
            break;
        if (quote + 1 == end || quote[1] != '"')
            return quote + 1;
    }
    return at;
}

void cells_split(struct cells *cells, const struct layout *layout, const char *begin,
                 const char *end)
{
    size_t length = strlen(layout->delimiter), most = ARRAY_LENGTH(cells->items);
    cells->count = end - begin < SACCT_MOST_ROW_BYTES ? 0 : most;
    while (cells->count < most) {
        const char *from = layout->quotes && *begin == '"' ? after_quotes(begin, end) : begin;
        const char *next = memmem(from, (size_t)(end - from), layout->delimiter, length);
        cells->items[cells->count++] = (struct cell){begin, next ? next : end};
        if (!next)
            return;
        begin = next + length;
    }
    cells->count = most + 1;
}

char *cells_copy(const struct cells *cells, const struct layout *layout, size_t first, size_t last,
                 char *to)
{
    const char *begin = cells->items[first].begin, *end = cells->items[last].end;
    while (begin < end && *begin == ' ')
        begin++;
    while (begin < end && end[-1] == ' ')
        end--;
    if (layout->quotes && end - begin >= 2 && *begin == '"' && after_quotes(begin, end) == end) {
        for (begin++; begin < end - 1; begin += 1 + (*begin == '"'))
            *to++ = *begin;
    } else {
        to = mempcpy(to, begin, (size_t)(end - begin));
    }
    *to = '\0';
    return to;
}

struct search {
    const struct cells *cells;
    const struct layout *layout;
    size_t columns, surplus;
    char *buffer;
};

static bool accepts(const struct search *search, size_t column, size_t first, size_t last)
{
    enum sacct_field field = search->layout->fields[column];
    if (first != last && !sacct_field_stretches(field))
        return false;
    if (field == FIELD_NAME || field == FIELD_OTHER_TEXT)
        return true;
    cells_copy(search->cells, search->layout, first, last, search->buffer);
    /* Lists of hosts and resources have commas, and no other delimiter. */
    if (first != last && field != FIELD_FOLDER && strcmp(search->layout->delimiter, ",") != 0)
        return false;
    return sacct_field_accepts(field, search->buffer) &&
           sacct_field_is_usual(field, search->buffer);
}

/* open[c][s]: the columns from c on can take the rest, if those before took s surplus cells. */
typedef bool ways[SACCT_MOST_COLUMNS + 1][SACCT_MOST_SURPLUS + 1];

/* The least or the most surplus that can be gone after this column; -1 if there is no way. */
static int step(const struct search *search, ways open, size_t column, size_t taken, bool most)
{
    size_t room =
        sacct_field_stretches(search->layout->fields[column]) ? search->surplus - taken : 0;
    for (size_t i = 0; i <= room; i++) {
        size_t after = taken + (most ? room - i : i);
        if (open[column + 1][after] && accepts(search, column, column + taken, column + after))
            return (int)after;
    }
    return -1;
}

static bool is_free_text(enum sacct_field field)
{
    return field == FIELD_NAME || field == FIELD_FOLDER || field >= FIELD_OTHER_TIME;
}

/* Fills in how much surplus is gone after each column; earlier columns take as much as they can. */
static enum fit share_surplus(const struct search *search, size_t *gone)
{
    ways open;
    for (size_t taken = 0; taken <= search->surplus; taken++)
        open[search->columns][taken] = taken == search->surplus;
    for (size_t column = search->columns; column-- > 0;) {
        for (size_t taken = 0; taken <= search->surplus; taken++)
            open[column][taken] = step(search, open, column, taken, false) >= 0;
    }
    if (!open[0][0])
        return FIT_NONE;
    for (size_t column = 0, early = 0, late = 0; column < search->columns; column++) {
        gone[column] = (size_t)step(search, open, column, early, true);
        size_t other = (size_t)step(search, open, column, late, false);
        if ((early != late || gone[column] != other) &&
            !is_free_text(search->layout->fields[column]))
            return FIT_AMBIGUOUS;
        early = gone[column];
        late = other;
    }
    return FIT_GOOD;
}

enum fit cells_fit(const struct cells *cells, const struct layout *layout, size_t columns,
                   char *buffer, struct sacct_row *row)
{
    if (cells->count < columns || cells->count > columns + SACCT_MOST_SURPLUS)
        return FIT_NONE;
    struct search search = {cells, layout, columns, cells->count - columns, buffer};
    size_t gone[SACCT_MOST_COLUMNS] = {0};
    enum fit fit = search.surplus ? share_surplus(&search, gone) : FIT_GOOD;
    if (fit != FIT_GOOD)
        return fit;
    memset((void *)row->cells, 0, sizeof row->cells);
    for (size_t i = 0; i < columns; i++) {
        char *end = cells_copy(cells, layout, i + (i ? gone[i - 1] : 0), i + gone[i], buffer);
        if (!sacct_field_accepts(layout->fields[i], buffer))
            return FIT_NONE;
        const char **kept = &row->cells[layout->fields[i]];
        if (!*kept || !**kept)
            *kept = buffer;
        buffer = end + 1;
    }
    return FIT_GOOD;
}
