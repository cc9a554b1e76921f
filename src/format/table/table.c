#include "format/table/table.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/textfile.h"
#include "base/timeparse.h"
#include "format/table/layout.h"

struct reader {
    struct csv_table *table;
    struct table_layout layout;
    struct csv_row row;
    size_t cell_capacity;
    uint32_t other_header_line; /* of names unlike the header's, which data must not follow */
};

static int take_header(struct csv_table *table, const struct csv_row *row, struct error *err)
{
    if (row->filled > CSV_MAX_COLUMNS)
        return error_set(err, -E2BIG, "%s:%u: more columns than the limit of %d", table->path,
                         row->line, CSV_MAX_COLUMNS);
    table->columns = calloc(row->filled, sizeof *table->columns);
    if (!table->columns)
        return error_no_memory(err);
    table->column_count = row->filled;
    for (size_t i = 0; i < row->filled; i++) {
        table->columns[i] = (struct table_column){.name = row->cells[i], .unit = ""};
        words_split(&table->columns[i].words, row->cells[i]);
    }
    return 0;
}

/* How many cells repeat a column's name or unit: in its own place, or in another's. */
static size_t count_names(const struct csv_table *table, const struct csv_row *row, bool in_place)
{
    size_t count = 0, width = table->column_count;
    for (size_t i = 0; i < row->filled && i < width; i++) {
        const char *name = table->columns[in_place ? i : 0].name;
        count += !strcasecmp(row->cells[i], name) ||
                 (in_place && !strcmp(row->cells[i], table->columns[i].unit));
    }
    return count;
}

/* Rules, totals, units and repeated headers. False if the row is none of these. */
static bool take_text_row(struct reader *reader)
{
    struct csv_table *table = reader->table;
    const struct csv_row *row = &reader->row;
    struct words words = {""};
    for (size_t i = 0; i < row->filled && i < table->column_count && !words.text[0]; i++)
        words_split(&words, row->cells[i]);
    if (!words.text[0] || words_begin(&words, "total|totals|subtotal|grand total|sum|summe|gesamt|"
                                              "average|avg|mean|min|max|minimum|maximum"))
        return true;
    if (row->filled < 2 || !table_row_is_text(row))
        return false;
    size_t repeated = count_names(table, row, true);
    if (repeated == row->filled && row->count >= table->column_count)
        return true;
    if (!table->row_count && row->filled <= table->column_count) {
        for (size_t i = 0; i < row->filled; i++) {
            table->columns[i].unit = row->cells[i];
            words_append(&table->columns[i].words, row->cells[i]);
        }
        return true;
    }
    if (*table->columns[0].name && count_names(table, row, false))
        reader->other_header_line = row->line;
    return false;
}

/* Between blanks, a date and its time of day look like two cells. */
static void join_date_and_clock(struct csv_row *row, size_t at)
{
    struct time_fields fields;
    if (at + 1 >= row->filled || row->count > CSV_MAX_COLUMNS ||
        !time_scan(row->cells[at + 1], &fields) || fields.orders)
        return;
    row->cells[at + 1][-1] = ' ';
    for (size_t i = at + 1; i + 1 < row->count; i++)
        row->cells[i] = row->cells[i + 1];
    row->count--;
    row->filled--;
}

static int store_row(struct reader *reader, struct error *err)
{
    struct csv_table *table = reader->table;
    const struct csv_row *row = &reader->row;
    if ((table->row_count + 1) * table->column_count > TABLE_MAX_CELLS)
        return error_set(err, -E2BIG, "%s has more cells than the limit of %zu", table->path,
                         TABLE_MAX_CELLS);
    if (table->cell_count + row->filled > reader->cell_capacity) {
        reader->cell_capacity = 2 * reader->cell_capacity + CSV_MAX_COLUMNS;
        uint32_t *cells = reallocarray(table->cells, reader->cell_capacity, sizeof *cells);
        if (!cells)
            return error_no_memory(err);
        table->cells = cells;
    }
    struct table_row *stored = ARRAY_ADD(table->rows, table->row_count);
    if (!stored)
        return error_no_memory(err);
    *stored = (struct table_row){row->line, (uint32_t)table->cell_count, (uint32_t)row->filled};
    for (size_t i = 0; i < row->filled; i++)
        table->cells[table->cell_count++] = (uint32_t)(row->cells[i] - table->text);
    table->unterminated = row->unterminated;
    return 0;
}

static int take_row(struct reader *reader, struct error *err)
{
    struct csv_table *table = reader->table;
    struct csv_row *row = &reader->row;
    size_t key = reader->layout.key_column;
    bool digit = key < row->filled && row->cells[key][0] >= '0' && row->cells[key][0] <= '9';
    if (row->comment || (!digit && take_text_row(reader)))
        return 0;
    if (reader->other_header_line && reader->other_header_line < row->line &&
        !table_row_is_text(row))
        return error_set(err, -EINVAL,
                         "%s:%u: a header with other columns than on line %u; save each table as "
                         "a file of its own",
                         table->path, reader->other_header_line, table->header_line);
    if (table->separator == ' ' && row->filled > table->column_count)
        join_date_and_clock(row, key);
    if (row->count >= reader->layout.least_cells && row->filled <= table->column_count)
        return store_row(reader, err);
    bool commas = row->count > table->column_count && table->separator == ',';
    table_skip(table, row->line, "it has %zu cell%s and the header has %zu%s", row->count,
               row->count == 1 ? "" : "s", table->column_count,
               commas ? " (a cell with a comma in it needs quotes)" : "");
    return 0;
}

static int read_rows(struct reader *reader, struct error *err)
{
    struct csv_table *table = reader->table;
    int rc = table_layout_find(table->text, &reader->layout);
    if (rc == -ENOMEM)
        return error_no_memory(err);
    table->separator = reader->layout.separator;
    table->header_line = reader->layout.header_line;
    struct csv csv = {.next = table->text, .separator = table->separator};
    while (rc == 0 && csv_next_row(&csv, &reader->row)) {
        if (reader->row.line == table->header_line)
            rc = take_header(table, &reader->row, err);
        else if (table->columns)
            rc = take_row(reader, err);
    }
    if (rc == -ENODATA || (rc == 0 && !table->row_count && !table->skipped_count))
        return error_set(err, -EINVAL,
                         "%s holds no table: it needs a line of column names with rows of "
                         "values under it",
                         table->path);
    return rc == 0 && !table->row_count ? table_report_skipped(table, NULL, err) : rc;
}

int table_read(const char *path, struct csv_table *table, struct error *err)
{
    *table = (struct csv_table){.path = path};
    size_t length;
    int rc = textfile_read_lines(path, TABLE_MAX_BYTES, &table->text, &length, err);
    if (rc < 0)
        return rc;
    struct reader *reader = calloc(1, sizeof *reader);
    if (reader)
        reader->table = table;
    rc = reader ? read_rows(reader, err) : error_no_memory(err);
    free(reader);
    if (rc < 0)
        table_clear(table);
    return rc;
}

void table_clear(struct csv_table *table)
{
    free(table->columns);
    free(table->rows);
    free(table->cells);
    free(table->text);
    *table = (struct csv_table){0};
}

void table_list_column(const struct csv_table *table, size_t column, char *list, size_t size)
{
    size_t used = strlen(list);
    if (used + 70 < size)
        snprintf(list + used, size - used, "%s'%.60s'", used ? ", " : "",
                 table->columns[column].name);
    else if (used && list[used - 1] != '.')
        snprintf(list + used, size - used, ", ...");
}

/* From 3 for the very name to 0 for another. */
static int likeness(const char *name, const char *wanted)
{
    if (strcmp(name, wanted) == 0)
        return 3;
    struct words words, wanted_words;
    words_split(&words, name);
    words_split(&wanted_words, wanted);
    if (strcmp(words.text, wanted_words.text) == 0)
        return 2;
    char bare[sizeof words.text];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(name, "[("), name);
    words_split(&words, bare);
    return strcmp(words.text, wanted_words.text) == 0;
}

int table_find_column(const struct csv_table *table, const char *name, const char *option,
                      size_t *column, struct error *err)
{
    int best = 0;
    size_t count = 0;
    char list[400] = "";
    for (size_t i = 0; i < table->column_count; i++) {
        int like = likeness(table->columns[i].name, name);
        if (like > best) {
            best = like;
            count = 0;
            *column = i;
        }
        count += like && like == best;
        table_list_column(table, i, list, sizeof list);
    }
    uint64_t number;
    if (!count && text_to_u64(name, &number) && number >= 1 && number <= table->column_count) {
        *column = number - 1;
        return 0;
    }
    if (count == 1)
        return 0;
    return error_set(err, -EINVAL, "%s has %s '%.60s' (%s); give a name or a number from: %s",
                     table->path, count ? "more than one column" : "no column", name, option, list);
}

void table_skip(struct csv_table *table, uint32_t line, const char *format, ...)
{
    if (table->skipped_count++ && line >= table->skipped_line)
        return;
    table->skipped_line = line;
    va_list args;
    va_start(args, format);
    vsnprintf(table->skipped_why.text, sizeof table->skipped_why.text, format, args);
    va_end(args);
}

int table_report_skipped(const struct csv_table *table, struct text_list *warnings,
                         struct error *err)
{
    size_t count = table->skipped_count;
    if (!count)
        return 0;
    if (!table->row_count || count > 3 + table->row_count / 10)
        return error_set(err, -EINVAL, "%s:%u: %s; too many rows (%zu) cannot be read", table->path,
                         table->skipped_line, table->skipped_why.text, count);
    return table_warn(warnings, err, "Skipped %zu unreadable row%s of %s%s line %u: %s.", count,
                      count == 1 ? "" : "s", table->path, count == 1 ? ", on" : ", the first on",
                      table->skipped_line, table->skipped_why.text);
}
