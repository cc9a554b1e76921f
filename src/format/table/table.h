/* A series in CSV, as people save it: any separator, titles above the header, totals below. */
#pragma once

#include "base/text.h"
#include "format/words.h"

#define TABLE_MAX_BYTES ((size_t)1 << 30)
#define TABLE_MAX_CELLS ((size_t)100000000)
#define NO_COLUMN SIZE_MAX

struct table_column {
    const char *name;
    const char *unit;   /* from a row of units under the header, or "" */
    struct words words; /* of the name, then the unit */
};

struct table_row {
    uint32_t line;
    uint32_t first_cell, cell_count;
};

struct csv_table {
    const char *path;        /* the caller's */
    const char *time_option; /* that names the time column, for messages; NULL for the usual */
    bool needs_dates;        /* elapsed times are of no use to the reader */
    char separator;
    uint32_t header_line;
    struct table_column *columns;
    size_t column_count;
    struct table_row *rows;
    size_t row_count;
    bool unterminated; /* the last row has no line end, so its last cell may be cut short */

    size_t skipped_count;
    uint32_t skipped_line; /* the first */
    struct error skipped_why;

    char *text;
    uint32_t *cells; /* offsets in the text */
    size_t cell_count;
};

/* On failure the table is empty. */
int table_read(const char *path, struct csv_table *table, struct error *err);
void table_clear(struct csv_table *table);

static inline const char *table_cell(const struct csv_table *table, size_t row, size_t column)
{
    const struct table_row *at = &table->rows[row];
    return column < at->cell_count ? table->text + table->cells[at->first_cell + column] : "";
}

/*
 * The column that a user means: by name in any case and with or without its bracketed unit, or by
 * its number from 1. The error names the option and lists the columns.
 */
int table_find_column(const struct csv_table *table, const char *name, const char *option,
                      size_t *column, struct error *err);

/* Adds a column's quoted name to a list for a message, which ends in "..." when full. */
void table_list_column(const struct csv_table *table, size_t column, char *list, size_t size);

/* Notes a row that cannot be read. */
void table_skip(struct csv_table *table, uint32_t line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Warns of the rows skipped, or fails if there are more than a few. */
int table_report_skipped(const struct csv_table *table, struct text_list *warnings,
                         struct error *err);

/* Describes a fault in a row, as "FILE:LINE: ...", and gives -EINVAL. */
#define table_fail(table, row, err, format, ...) \
    error_set(err, -EINVAL, "%s:%u: " format, (table)->path, (table)->rows[row].line, __VA_ARGS__)

/* Adds a sentence to the warnings. */
#define table_warn(warnings, err, ...) \
    (text_list_addf(warnings, __VA_ARGS__) < 0 ? error_no_memory(err) : 0)
