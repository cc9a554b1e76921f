/* sacct --parsable2 and --parsable. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/sacct/layout.h"

#define MOST_TITLE_LINES 20
#define MOST_ROW_LINES 8192

struct reader {
    struct sacct_rows *rows;
    const char *delimiter; /* if it was given */
    struct layout layout;
    bool named; /* by the user, who may have left out the last columns */
    struct cells cells;
    struct sacct_row row;
    size_t short_rows, long_rows;
    char buffer[SACCT_MOST_ROW_BYTES + SACCT_MOST_COLUMNS];
};

static enum fit fit_whole(struct reader *reader, const char *begin, const char *end)
{
    cells_split(&reader->cells, &reader->layout, begin, end);
    return cells_fit(&reader->cells, &reader->layout, reader->layout.count, reader->buffer,
                     &reader->row);
}

/* Files joined from several exports differ in their last columns. No figure may be missing. */
static bool fit_short(struct reader *reader, const char *end)
{
    const struct layout *layout = &reader->layout;
    size_t count = reader->cells.count;
    if (count >= layout->count || count < 2 || !*end)
        return false;
    for (size_t i = count; i < layout->count; i++) {
        if (!sacct_field_is_text(layout->fields[i]))
            return false;
    }
    return cells_fit(&reader->cells, layout, count, reader->buffer, &reader->row) == FIT_GOOD;
}

static bool fit_long(struct reader *reader)
{
    size_t count = reader->cells.count, columns = reader->layout.count;
    if (!reader->named || count <= columns || count > ARRAY_LENGTH(reader->cells.items))
        return false;
    reader->cells.count = columns;
    enum fit fit =
        cells_fit(&reader->cells, &reader->layout, columns, reader->buffer, &reader->row);
    reader->cells.count = count;
    return fit == FIT_GOOD;
}

static bool starts_like_row(struct reader *reader)
{
    const struct layout *layout = &reader->layout;
    if (reader->cells.count < layout->count ||
        reader->cells.count > ARRAY_LENGTH(reader->cells.items))
        return false;
    for (size_t i = 0; i < layout->count && !sacct_field_stretches(layout->fields[i]); i++) {
        cells_copy(&reader->cells, layout, i, i, reader->buffer);
        if (layout->fields[i] == FIELD_JOB_ID || layout->fields[i] == FIELD_JOB_ID_RAW)
            return sacct_field_accepts(layout->fields[i], reader->buffer);
    }
    return false;
}

/* Where a row ends whose texts hold line ends; NULL if it does not go on. It takes no other row. */
static const char *fit_lines(struct reader *reader, const char *begin, const char *end)
{
    if (reader->cells.count == 1 && !sacct_field_stretches(reader->layout.fields[0]))
        return NULL;
    for (int lines = 1; lines < MOST_ROW_LINES && *end && end[1]; lines++) {
        const char *next = end + 1;
        end = strchrnul(next, '\n');
        if (fit_whole(reader, next, end) != FIT_NONE || fit_short(reader, end))
            break;
        /* Nor may it swallow a row that has a bad cell. */
        if (starts_like_row(reader))
            break;
        if (reader->cells.count > 1 && fit_whole(reader, begin, end) == FIT_GOOD)
            return end;
        if (reader->cells.count > reader->layout.count + 32)
            break;
    }
    return NULL;
}

static void explain(struct reader *reader, enum fit fit, const char *begin, const char *end)
{
    const struct layout *layout = &reader->layout;
    size_t count = reader->cells.count;
    char cause[256];
    if (count > ARRAY_LENGTH(reader->cells.items))
        snprintf(cause, sizeof cause, "the row is over 1 MiB, or has too many cells");
    else if (fit == FIT_AMBIGUOUS)
        snprintf(cause, sizeof cause, "it is unclear which text holds the delimiter");
    else
        snprintf(cause, sizeof cause, "%zu of %zu columns", count, layout->count);
    for (size_t i = count; count == layout->count && i-- > 0;) {
        cells_copy(&reader->cells, layout, i, i, reader->buffer);
        if (!sacct_field_accepts(layout->fields[i], reader->buffer))
            snprintf(cause, sizeof cause, "%s cannot be \"%.40s\"", layout->names[i],
                     reader->buffer);
    }
    sacct_problem(reader->rows, reader->row.line, "%s, in: %.*s", cause,
                  end - begin < 60 ? (int)(end - begin) : 60, begin);
}

/* Moves *end on if the row has more lines. */
static bool read_row(struct reader *reader, const char *begin, const char **end)
{
    enum fit fit = fit_whole(reader, begin, *end);
    if (fit == FIT_GOOD)
        return true;
    if (layout_from_header(&reader->layout, begin, *end, reader->delimiter)) {
        reader->named = false;
        return false;
    }
    const char *last = fit == FIT_NONE ? fit_lines(reader, begin, *end) : NULL;
    if (last) {
        *end = last;
        return true;
    }
    cells_split(&reader->cells, &reader->layout, begin, *end);
    bool is_short = fit_short(reader, *end), is_long = fit == FIT_NONE && fit_long(reader);
    reader->short_rows += is_short;
    reader->long_rows += is_long;
    if (!is_short && !is_long)
        explain(reader, fit, begin, *end);
    return is_short || is_long;
}

static bool is_blank(const struct reader *reader, const char *begin, const char *end)
{
    while (begin < end && (strchr(" \t\"", *begin) || strchr(reader->layout.delimiter, *begin)))
        begin++;
    return begin == end;
}

static int read_rows(struct reader *reader, const char *text, uint32_t line, struct error *err)
{
    int rc = 0;
    while (rc == 0 && *text) {
        const char *end = strchrnul(text, '\n');
        reader->row.line = line;
        if (!is_blank(reader, text, end) && read_row(reader, text, &end))
            rc = sacct_rows_add(reader->rows, &reader->row, err);
        for (; text <= end && *text; line++) {
            text = strchrnul(text, '\n');
            text += *text == '\n';
        }
    }
    return rc;
}

static void remark_on_columns(const struct reader *reader)
{
    const struct layout *layout = &reader->layout;
    char unused[900] = "";
    for (size_t i = 0, used = 0; reader->named && i < layout->count && used < sizeof unused; i++) {
        if (layout->fields[i] == FIELD_OTHER && layout->names[i][0])
            used += (size_t)snprintf(unused + used, sizeof unused - used, "%s%s", used ? ", " : "",
                                     layout->names[i]);
    }
    if (unused[0])
        sacct_remark(reader->rows, "Columns not used: %s.", unused);
    if (reader->short_rows)
        sacct_remark(reader->rows, "Rows that end before the last column: %zu.",
                     reader->short_rows);
    if (reader->long_rows)
        sacct_remark(reader->rows, "Rows with more columns than were named: %zu.",
                     reader->long_rows);
    if (!layout_has(layout, FIELD_START) && !layout_has(layout, FIELD_END))
        sacct_remark(reader->rows, "There is no Start or End column, so these jobs have no date.");
}

static int find_header(struct reader *reader, const char **text, uint32_t *line, struct error *err)
{
    const char *begin = *text;
    for (uint32_t number = 1; *begin && number <= MOST_TITLE_LINES; number++) {
        const char *end = strchrnul(begin, '\n'), *next = end + (*end == '\n');
        if (layout_from_header(&reader->layout, begin, end, reader->delimiter)) {
            *text = next;
            *line = number + 1;
            return 0;
        }
        begin = next;
    }
    if (!(*text)[strspn(*text, " \t\n")])
        return error_set(err, -EBADMSG, "it is empty");
    if (memmem(*text, (size_t)(begin - *text), "\n-----", 6))
        return error_set(err, -EBADMSG,
                         "its columns are of fixed width, which cuts values short; run sacct -P");
    return error_set(err, -EBADMSG,
                     "it has no header with JobID; name its columns with --columns JobID,User,...");
}

int sacct_read_text(const char *text, const struct sacct_options *options, struct sacct_rows *rows,
                    struct error *err)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(err);
    reader->rows = rows;
    reader->delimiter = options->delimiter;
    reader->named = options->columns != NULL;
    uint32_t line = 1;
    int rc = reader->named ? layout_from_names(&reader->layout, options, text, err)
                           : find_header(reader, &text, &line, err);
    if (rc == 0)
        rc = read_rows(reader, text, line, err);
    if (rc == 0)
        remark_on_columns(reader);
    free(reader);
    return rc;
}
