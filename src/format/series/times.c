#include "format/series/times.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "format/series/columns.h"
#include "format/table/time_range.h"

struct reader {
    struct csv_table *table;
    const struct series_options *options;
    struct series_times *times;
    struct text_list *warnings;
    char option[32];
};

static int read_column(struct reader *reader, const char *wanted, size_t column,
                       struct time_column *times, struct error *err)
{
    struct csv_table *table = reader->table;
    char number[24];
    snprintf(number, sizeof number, "%zu", column + 1);
    table->time_option = reader->option;
    int rc = time_column_read(table, wanted || column == NO_COLUMN ? wanted : number,
                              reader->options->date_order, times, reader->warnings, err);
    table->time_option = NULL;
    if (rc == 0 && times->elapsed)
        return table_fail(table, 0, err,
                          "'%.40s' has no date, which a series needs; write times as in "
                          "2025-11-02T10:00:00Z",
                          table_cell(table, 0, times->column));
    return rc;
}

static bool is_clock(const char *cell)
{
    struct time_fields fields;
    return time_scan(cell, &fields) && !fields.orders;
}

static bool is_date(const char *cell)
{
    struct time_fields fields;
    return time_scan(cell, &fields) && !fields.clock_parts;
}

static size_t find_column(const struct csv_table *table, bool (*is)(const char *cell))
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (series_mostly(table, i, is))
            return i;
    }
    return NO_COLUMN;
}

static bool has_value(const struct csv_table *table, size_t row, size_t range_column)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (i != range_column && series_is_number(table_cell(table, row, i)))
            return true;
    }
    return false;
}

/* An empty range is a hole anyway, and some exports list one for the hour that spring skips. */
static void cut_ranges(struct csv_table *table, size_t column, const char **end_texts)
{
    size_t kept = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct table_row *at = &table->rows[row];
        const char *end = column < at->cell_count
                              ? time_range_cut(table->text + table->cells[at->first_cell + column])
                              : NULL;
        if (end && !has_value(table, row, column) && (kept || row + 1 < table->row_count))
            continue;
        end_texts[kept] = end ? end : "";
        table->rows[kept++] = *at;
    }
    table->row_count = kept;
}

static bool wall_of(const struct time_fields *fields, enum date_order order, int64_t *wall_ns)
{
    if (!fields->order_open)
        order = (enum date_order)__builtin_ctz(fields->orders);
    if (order == DATE_ORDERS || !(fields->orders >> order & 1))
        return false;
    *wall_ns = time_wall_ns(fields, order);
    return true;
}

/*
 * An end is read from its own row's beginning. Alone, it may lack a date, or be a time that the
 * clocks skipped or showed twice.
 */
static int64_t end_of(const struct csv_table *table, const struct series_times *times, size_t row)
{
    const struct time_column *begins = &times->begins;
    struct time_fields from, to;
    int64_t begin_ns = begins->ns[row], from_ns, to_ns, moments_ns[2];
    if (begin_ns == NO_TIME || !time_dates_scan(table, begins, row, &from) ||
        !wall_of(&from, begins->order, &from_ns) || !time_scan(times->end_texts[row], &to))
        return NO_TIME;
    if (!to.orders)
        to_ns = from_ns - from.clock_ns + to.clock_ns + (to.clock_ns > from.clock_ns ? 0 : DAY_NS);
    else if (!wall_of(&to, begins->order, &to_ns))
        return NO_TIME;
    if (to.has_offset)
        return to_ns - to.offset_s * NS_PER_S;
    /* Both passes through autumn's hour are written 02:00 - 03:00. */
    bool by_length = from.has_offset || (to_ns > from_ns && to_ns - from_ns <= HOUR_NS);
    struct zone_cache cache = {0};
    int count = by_length ? 0 : time_local_moments(begins, &cache, to_ns, moments_ns);
    return count ? moments_ns[count == 2 && moments_ns[0] <= begin_ns]
                 : begin_ns + (to_ns - from_ns);
}

static int place_ends(const struct csv_table *table, struct series_times *times, struct error *err)
{
    if (!(times->ends_ns = calloc(table->row_count, sizeof *times->ends_ns)))
        return error_no_memory(err);
    for (size_t row = 0; row < table->row_count; row++)
        times->ends_ns[row] = end_of(table, times, row);
    return 0;
}

static int read_ends(struct reader *reader, size_t column, struct error *err)
{
    struct csv_table *table = reader->table;
    struct series_times *times = reader->times;
    for (size_t row = 0; row < table->row_count; row++)
        times->end_texts[row] = table_cell(table, row, column);
    if (series_mostly(table, column, is_clock))
        return times->begins.clock_column == NO_COLUMN ? 0 : place_ends(table, times, err);
    /* An open end, as a tariff's last row has, is no fault. */
    struct csv_table before = *table;
    struct time_column ends;
    int rc = read_column(reader, NULL, column, &ends, err);
    table->skipped_count = before.skipped_count;
    table->skipped_line = before.skipped_line;
    table->skipped_why = before.skipped_why;
    times->ends_ns = ends.ns;
    return rc;
}

static bool is_read_from(const struct time_column *times, size_t column)
{
    return column != NO_COLUMN && (times->column == column || times->clock_column == column);
}

int series_times_read(struct csv_table *table, const struct series_options *options,
                      struct series_times *times, struct text_list *warnings, struct error *err)
{
    struct reader reader = {table, options, times, warnings};
    snprintf(reader.option, sizeof reader.option, "--%s-time", series_kind_names[options->kind]);
    *times = (struct series_times){.end_texts = calloc(table->row_count, sizeof(char *))};
    if (!times->end_texts)
        return error_no_memory(err);
    table->needs_dates = true;
    size_t begin, end, range = find_column(table, time_is_range);
    series_find_bounds(table, &begin, &end);
    if (range != NO_COLUMN) {
        cut_ranges(table, range, times->end_texts);
        begin = range;
    }
    if (series_mostly(table, begin, is_clock) && find_column(table, is_date) == NO_COLUMN)
        begin = NO_COLUMN;
    int rc = read_column(&reader, options->time_column, begin, &times->begins, err);
    if (rc < 0)
        return rc;
    if (is_read_from(&times->begins, range))
        return place_ends(table, times, err);
    if (!is_read_from(&times->begins, end))
        return end == NO_COLUMN ? 0 : read_ends(&reader, end, err);
    if (options->time_column)
        return 0;
    return error_set(err, -EINVAL,
                     "%s:%u: column '%.60s' seems to say when values end; add one that says when "
                     "they start, or name this with %s if it does",
                     table->path, table->header_line, table->columns[end].name, reader.option);
}

void series_times_clear(struct series_times *times)
{
    free(times->begins.ns);
    free(times->ends_ns);
    free(times->end_texts);
    *times = (struct series_times){0};
}
