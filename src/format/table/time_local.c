/* Wall-clock times to Unix time, through the hour that autumn repeats. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/timeparse.h"
#include "format/table/time_column.h"

/* "Time (UTC)", "time [UTC+2]" */
static bool named_offset(const struct table_column *column, int64_t *offset_ns)
{
    if (!words_have(&column->words, "utc|gmt"))
        return false;
    char name[256], clock[32];
    snprintf(name, sizeof name, "%s %s", column->name, column->unit);
    const char *zone = strcasestr(name, "utc") ? strcasestr(name, "utc") : strcasestr(name, "gmt");
    zone = zone ? zone + 3 : "";
    snprintf(clock, sizeof clock, "00:00:00 %.*s", (int)strspn(zone, " +-:0123456789"), zone);
    struct time_fields fields;
    *offset_ns = time_scan(clock, &fields) ? fields.offset_s * NS_PER_S : 0;
    return true;
}

/* "MTU (CET/CEST)". One name alone does not tell whether the clocks change. */
static bool named_european(const struct table_column *column, int64_t *offset_ns)
{
    static const char *const pairs[] = {"wet west|gmt bst", "cet cest|mez mesz", "eet eest"};
    for (size_t hours = 0; hours < ARRAY_LENGTH(pairs); hours++) {
        if (words_have(&column->words, pairs[hours])) {
            *offset_ns = (int64_t)hours * HOUR_NS;
            return true;
        }
    }
    return false;
}

/* From 01:00 UTC on the last Sunday of March to the same in October, as since 1996. */
static bool is_european_summer(int64_t unix_ns)
{
    time_t moment = (unix_ns - HOUR_NS) / NS_PER_S;
    struct tm day;
    gmtime_r(&moment, &day);
    bool changed = day.tm_mday - day.tm_wday >= 25;
    return day.tm_mon == 2   ? changed
           : day.tm_mon == 9 ? !changed
                             : day.tm_mon > 2 && day.tm_mon < 9;
}

int time_local_moments(const struct time_column *times, struct zone_cache *cache, int64_t wall_ns,
                       int64_t unix_ns[2])
{
    if (times->local && !times->european)
        return time_from_local(cache, wall_ns, unix_ns);
    int count = 0;
    int64_t winter_ns = wall_ns - times->offset_ns;
    if (times->european && is_european_summer(winter_ns - HOUR_NS))
        unix_ns[count++] = winter_ns - HOUR_NS;
    if (!times->european || !is_european_summer(winter_ns))
        unix_ns[count++] = winter_ns;
    return count;
}

static bool names_other_zone(const struct table_column *column)
{
    struct words local;
    tzset();
    words_split(&local, tzname[0]);
    words_append(&local, tzname[1]);
    if (words_have(&local, "cet"))
        words_append(&local, "mez mesz");
    struct words name;
    for (const char *cursor = local.text; words_next(&cursor, &name);) {
        if (words_have(&column->words, name.text) && name.text[0] > '9')
            return false;
    }
    return words_have(&column->words, "cet|cest|mez|mesz|eet|eest|wet|bst|est|edt|cst|cdt|mst|mdt|"
                                      "pst|pdt|aest|aedt|jst|kst|ist");
}

static int find_zone(const struct csv_table *table, struct time_column *times,
                     struct text_list *warnings, struct error *err)
{
    const struct table_column *date = &table->columns[times->column];
    const struct table_column *clock =
        times->clock_column == NO_COLUMN ? date : &table->columns[times->clock_column];
    times->european =
        named_european(date, &times->offset_ns) || named_european(clock, &times->offset_ns);
    times->local = times->european || (!named_offset(date, &times->offset_ns) &&
                                       !named_offset(clock, &times->offset_ns));
    if (!times->local || times->european || !(names_other_zone(date) || names_other_zone(clock)))
        return 0;
    return table_warn(warnings, err,
                      "The times of %s are read as %s, but its header seems to name another zone; "
                      "set TZ to that, or put an offset such as UTC+1 in the header.",
                      table->path, tzname[0]);
}

/* Rows that follow one another and whose times all came twice. They hold the earlier moment. */
struct run {
    size_t first, end;
    int64_t shift_ns; /* to the later moment */
    int64_t before_ns, after_ns;
};

/* The row from which on the file is in its next pass through the hour. SIZE_MAX if in doubt. */
static size_t find_turn(const struct time_column *times, const struct run *run, int direction)
{
    int64_t last_ns = times->ns[run->first], start_ns = last_ns;
    size_t turn = 0, count = 0, last_row = 0;
    for (size_t row = run->first; row < run->end; row++) {
        if (times->ns[row] == NO_TIME)
            continue;
        if ((times->ns[row] - last_ns) * direction < -NS_PER_S) {
            if (turn)
                return SIZE_MAX;
            turn = row;
        }
        last_ns = times->ns[row];
        last_row = row;
        count++;
    }
    bool entered = run->before_ns != NO_TIME, left = run->after_ns != NO_TIME;
    if ((entered && (start_ns - run->before_ns) * direction < 0) ||
        (left && (run->after_ns - last_ns) * direction < 0))
        return SIZE_MAX;
    if (turn)
        return turn;
    if (entered && left) /* an hourly series has the same time twice */
        return count == 2 && last_ns == start_ns ? last_row : SIZE_MAX;
    return left ? run->first : run->end;
}

static int resolve_run(const struct csv_table *table, struct time_column *times,
                       const struct run *run, int direction, struct text_list *warnings,
                       struct error *err)
{
    size_t turn = find_turn(times, run, direction);
    const char *cell = table_cell(table, run->first, times->column);
    if (turn == SIZE_MAX)
        return table_fail(table, run->first, err,
                          "local clocks twice showed '%.60s', and the order of the rows does not "
                          "tell which is meant; add offsets, or set TZ to the log's time zone",
                          cell);
    for (size_t row = run->first; row < run->end; row++) {
        if (times->ns[row] != NO_TIME && (row >= turn) == (direction > 0))
            times->ns[row] += run->shift_ns;
    }
    if (turn != run->end || run->before_ns != NO_TIME)
        return 0;
    return table_warn(warnings, err,
                      "Local clocks twice showed '%.60s', so the times of %s may be an hour off.",
                      cell, table->path);
}

static int find_direction(const struct csv_table *table, const struct time_column *times)
{
    int64_t balance = 0;
    for (size_t row = 1; row < table->row_count; row++)
        balance += (times->ns[row] > times->ns[row - 1]) - (times->ns[row] < times->ns[row - 1]);
    return balance < 0 ? -1 : 1;
}

int time_local_resolve(const struct csv_table *table, const bool *has_offset,
                       struct time_column *times, struct text_list *warnings, struct error *err)
{
    int rc = find_zone(table, times, warnings, err);
    if (rc < 0)
        return rc;
    int direction = find_direction(table, times);
    struct zone_cache cache = {0};
    struct run run = {.before_ns = NO_TIME, .after_ns = NO_TIME};
    for (size_t row = 0; row < table->row_count; row++) {
        if (times->ns[row] == NO_TIME)
            continue;
        int64_t moments_ns[2] = {times->ns[row]};
        int count = has_offset && has_offset[row]
                        ? 1
                        : time_local_moments(times, &cache, times->ns[row], moments_ns);
        if (count == 0)
            return table_fail(table, row, err, "local clocks skipped '%.60s' when they changed; %s",
                              table_cell(table, row, times->column),
                              times->european ? "mend the row or the header's zone"
                                              : "set TZ to the log's time zone, such as TZ=UTC");
        times->ns[row] = moments_ns[0];
        if (count == 2) {
            run.first = run.end ? run.first : row;
            run.end = row + 1;
            run.shift_ns = moments_ns[1] - moments_ns[0];
            continue;
        }
        run.after_ns = moments_ns[0];
        rc = run.end ? resolve_run(table, times, &run, direction, warnings, err) : 0;
        if (rc < 0)
            return rc;
        run = (struct run){.before_ns = moments_ns[0], .after_ns = NO_TIME};
    }
    return run.end ? resolve_run(table, times, &run, direction, warnings, err) : 0;
}
