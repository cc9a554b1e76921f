/* Times that are plain numbers: Unix time in any unit, elapsed time, a spreadsheet's days. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/timeparse.h"
#include "format/table/number_column.h"
#include "format/table/time_column.h"

#define SAMPLE_ROWS 1001

/* Unix time is recognised from 1989 to 2099, and elapsed time up to three years. */
#define FIRST_UNIX_NS (600000000 * NS_PER_S)
#define LAST_UNIX_NS (4100000000 * NS_PER_S)
#define LONGEST_NS (100000000 * NS_PER_S)

/* Spreadsheets count days from 1899-12-30; these are 1970, 2000 and 2100. */
#define SERIAL_EPOCH 25569
#define FIRST_SERIAL 36526
#define LAST_SERIAL 73051

static int64_t named_unit_ns(const struct words *words)
{
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {
        {"ns|nsec|nanos|nanoseconds|nano seconds", 1},
        {"us|usec|micros|microseconds|micro seconds", 1000},
        {"ms|msec|millis|millisec|milliseconds|milli seconds", NS_PER_MS},
        {"s|sec|secs|second|seconds", NS_PER_S},
        {"min|mins|minute|minutes", 60 * NS_PER_S},
        {"h|hr|hrs|hour|hours", HOUR_NS},
        {"days", DAY_NS},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (words_have(words, units[i].names))
            return units[i].ns;
    }
    return 0;
}

static int get_number(struct number_column *numbers, size_t row, struct number *number,
                      struct error *err)
{
    int rc = number_column_get(numbers, row, number, err);
    return rc == 1 && *number->suffix && strcmp(number->suffix, "s") != 0 ? 0 : rc;
}

struct typical {
    size_t row;
    double value, step;
};

/* Medians, so that a torn cell decides nothing. Positive doubles sort as their bits do. */
static int find_typical(struct number_column *numbers, struct typical *typical, struct error *err)
{
    int64_t values[SAMPLE_ROWS], steps[SAMPLE_ROWS];
    size_t count = 0, step_count = 0;
    double last = 0;
    for (size_t row = 0; row < numbers->table->row_count && count < SAMPLE_ROWS; row++) {
        struct number number;
        int rc = get_number(numbers, row, &number, err);
        if (rc < 0)
            return rc;
        if (rc == 0)
            continue;
        double value = __builtin_fabs(number_value(&number)), step = __builtin_fabs(value - last);
        if (!count)
            typical->row = row;
        else if (step > 0)
            memcpy(&steps[step_count++], &step, sizeof step);
        memcpy(&values[count++], &value, sizeof value);
        last = value;
    }
    int64_t value = count ? time_median(values, count) : 0;
    int64_t step = step_count ? time_median(steps, step_count) : 0;
    memcpy(&typical->value, &value, sizeof value);
    memcpy(&typical->step, &step, sizeof step);
    return 0;
}

/* Also says whether the times are elapsed, or local, which only a spreadsheet's days are. */
static int find_unit(struct number_column *numbers, struct time_column *times, int64_t *unit_ns,
                     struct error *err)
{
    const struct csv_table *table = numbers->table;
    const struct table_column *column = &table->columns[times->column];
    struct typical typical = {0};
    int rc = find_typical(numbers, &typical, err);
    if (rc < 0)
        return rc;
    int64_t named_ns = named_unit_ns(&column->words);
    const char *cell = table_cell(table, typical.row, times->column);
    for (*unit_ns = NS_PER_S; *unit_ns; *unit_ns /= 1000) {
        double ns = typical.value * (double)*unit_ns;
        if ((!named_ns || named_ns == *unit_ns) && ns >= FIRST_UNIX_NS && ns < LAST_UNIX_NS)
            return 0;
    }
    bool may_be_days = typical.value >= FIRST_SERIAL && typical.value < LAST_SERIAL &&
                       (!named_ns || named_ns == DAY_NS);
    if (may_be_days && (named_ns || table->needs_dates || typical.step < 0.0009 ||
                        words_have(&column->words, "date|datetime|datum|day"))) {
        *unit_ns = DAY_NS;
        times->local = true;
        return 0;
    }
    if (may_be_days && typical.step < 0.09)
        return table_fail(table, typical.row, err,
                          "'%.40s' may be seconds or a spreadsheet's date; rename column '%.60s' "
                          "to time_s or date",
                          cell, column->name);
    *unit_ns = named_ns ? named_ns : NS_PER_S;
    times->elapsed = true;
    if (typical.value * (double)*unit_ns > LONGEST_NS)
        return table_fail(table, typical.row, err,
                          "'%.40s' is neither Unix time nor elapsed time; end the name of column "
                          "'%.60s' with its true unit: _s, _ms, _us or _ns",
                          cell, column->name);
    if (named_ns || (typical.step < 100 && typical.step >= 0.0009) || typical.step <= 0)
        return 0;
    return table_warn(numbers->warnings, err,
                      "Took column '%.60s' of %s to be seconds; if it is not, end its name with "
                      "its unit, such as _ms.",
                      column->name, table->path);
}

int time_numbers_read(struct csv_table *table, struct time_column *times,
                      struct text_list *warnings, struct error *err)
{
    struct number_column numbers = {.table = table, .column = times->column, .warnings = warnings};
    int64_t unit_ns;
    int rc = find_unit(&numbers, times, &unit_ns, err);
    if (rc < 0)
        return rc;
    int64_t first_ns = times->elapsed ? -LONGEST_NS : FIRST_UNIX_NS;
    int64_t last_ns = times->elapsed ? 2 * LONGEST_NS : LAST_UNIX_NS;
    for (size_t row = 0; row < table->row_count; row++) {
        struct number number;
        int64_t ns;
        times->ns[row] = NO_TIME;
        if ((rc = get_number(&numbers, row, &number, err)) < 0)
            return rc;
        if (rc == 0 || !number_multiply(&number, unit_ns, &ns))
            continue;
        /* Spreadsheets keep milliseconds at best; the rest is rounding. */
        if (times->local && ns > 0)
            ns = (ns - SERIAL_EPOCH * DAY_NS + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
        if (ns >= first_ns && ns < last_ns)
            times->ns[row] = ns;
    }
    return times->local ? time_local_resolve(table, NULL, times, warnings, err) : 0;
}
