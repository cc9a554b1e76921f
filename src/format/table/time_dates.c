/* Times that are written as dates and times of day. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/timeparse.h"
#include "format/table/time_column.h"

bool time_dates_scan(const struct csv_table *table, const struct time_column *times, size_t row,
                     struct time_fields *fields)
{
    const char *cell = table_cell(table, row, times->column);
    if (times->clock_column == NO_COLUMN)
        return time_scan(cell, fields);
    char both[128];
    snprintf(both, sizeof both, "%s %s", cell, table_cell(table, row, times->clock_column));
    return time_scan(both, fields) && fields->clock_parts;
}

static int parse_order(const char *text, enum date_order *order, struct error *err)
{
    static const char *const names[DATE_ORDERS] = {"ymd", "dmy", "mdy"};
    struct words words;
    words_split(&words, text);
    for (*order = 0; *order < DATE_ORDERS; ++*order) {
        if (words_are(&words, names[*order]))
            return 0;
    }
    return error_set(err, -EINVAL, "--date-order takes dmy, mdy or ymd, not '%.40s'", text);
}

/* The one order that every date fits. A single stray date could flip it, so none is passed over. */
static int find_order(const struct csv_table *table, const struct time_column *times,
                      size_t first_row, enum date_order *order, struct error *err)
{
    unsigned orders = ~0U;
    struct time_fields fields;
    for (size_t row = first_row; row < table->row_count; row++) {
        if (!time_dates_scan(table, times, row, &fields) || !fields.order_open)
            continue;
        if (!(orders &= fields.orders))
            return table_fail(table, row, err,
                              "'%.60s' has its day and month in another order than the dates "
                              "before it; write them all alike",
                              table_cell(table, row, times->column));
    }
    *order = (enum date_order)__builtin_ctz(orders);
    if (!(orders & (orders - 1)))
        return 0;
    return table_fail(table, first_row, err,
                      "the date in '%.60s' can be read in more than one way; give --date-order "
                      "%s, --date-order %s",
                      table_cell(table, first_row, times->column),
                      orders >> DATE_DMY & 1 ? "dmy if the day is first" : "ymd if the year is",
                      orders >> DATE_MDY & 1 ? "mdy if the month is" : "ymd if the year is");
}

/* With no date, each time of day is the one nearest the row before, so midnight can pass. */
static int read_clocks(const struct csv_table *table, struct time_column *times, struct error *err)
{
    int64_t last_ns = NO_TIME, first_ns = 0, turns_ns = 0;
    size_t back = 0, forth = 0, turn_row = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        struct time_fields fields;
        times->ns[row] = NO_TIME;
        if (!time_dates_scan(table, times, row, &fields) || fields.orders)
            continue;
        if (fields.clock_parts == 2 && !fields.minutes_first)
            return table_fail(table, row, err,
                              "'%.40s' may be hours and minutes or minutes and seconds; write "
                              "times as in 10:15:00",
                              table_cell(table, row, times->column));
        int64_t turn_ns = fields.minutes_first ? HOUR_NS : 24 * HOUR_NS;
        int64_t ns = fields.clock_ns - fields.offset_s * NS_PER_S + turns_ns;
        if (last_ns == NO_TIME)
            first_ns = last_ns = ns;
        if (llabs(ns - last_ns) > turn_ns / 2 && fields.clock_ns < turn_ns &&
            llabs(turns_ns) < 100000 * HOUR_NS) {
            turns_ns += ns < last_ns ? turn_ns : -turn_ns;
            ns += ns < last_ns ? turn_ns : -turn_ns;
            turn_row = row;
        }
        back += ns < last_ns;
        forth += ns > last_ns;
        times->ns[row] = last_ns = ns;
    }
    if (turn_row && back && forth)
        return table_fail(table, turn_row, err,
                          "the rows are out of order and '%.40s' has no date; add the dates",
                          table_cell(table, turn_row, times->column));
    int64_t start_ns = first_ns;
    for (size_t row = 0; row < table->row_count; row++) {
        if (times->ns[row] != NO_TIME && times->ns[row] < start_ns)
            start_ns = times->ns[row];
    }
    for (size_t row = 0; row < table->row_count; row++)
        times->ns[row] -= times->ns[row] == NO_TIME ? 0 : start_ns;
    times->elapsed = true;
    return 0;
}

int time_dates_read(struct csv_table *table, bool dated, const char *date_order,
                    struct time_column *times, struct text_list *warnings, struct error *err)
{
    enum date_order order = DATE_ORDERS;
    int rc = date_order ? parse_order(date_order, &order, err) : 0;
    if (rc < 0 || !dated)
        return rc < 0 ? rc : read_clocks(table, times, err);
    bool *has_offset = calloc(table->row_count, sizeof *has_offset);
    if (!has_offset)
        return error_no_memory(err);
    for (size_t row = 0; row < table->row_count; row++) {
        struct time_fields fields;
        times->ns[row] = NO_TIME;
        if (!time_dates_scan(table, times, row, &fields) || !fields.orders)
            continue;
        if (fields.order_open && order == DATE_ORDERS &&
            (rc = find_order(table, times, row, &order, err)) < 0)
            break;
        if (fields.order_open && !(fields.orders >> order & 1)) {
            rc = table_fail(table, row, err, "'%.60s' is no date in the order of --date-order",
                            table_cell(table, row, times->column));
            break;
        }
        times->ns[row] =
            time_wall_ns(&fields, fields.order_open
                                      ? order
                                      : (enum date_order)__builtin_ctz(fields.orders)) -
            fields.offset_s * NS_PER_S;
        has_offset[row] = fields.has_offset;
        times->local |= !fields.has_offset;
    }
    times->order = order;
    if (rc == 0 && times->local)
        rc = time_local_resolve(table, has_offset, times, warnings, err);
    free(has_offset);
    return rc;
}
