#include "format/table/time_column.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/timeparse.h"
#include "format/table/number.h"

#define SAMPLE_ROWS 32

static enum time_form cell_form(const char *cell)
{
    struct time_fields fields;
    struct number number;
    if (time_scan(cell, &fields)) {
        if (!fields.orders || !fields.clock_parts)
            return fields.orders ? TIME_DATE : TIME_CLOCK;
        return fields.has_offset ? TIME_ABSOLUTE : TIME_LOCAL;
    }
    if (!number_scan(cell, &number) || (*number.suffix && strcmp(number.suffix, "s") != 0))
        return TIME_NONE;
    return TIME_NUMBER;
}

struct survey {
    enum time_form form; /* of most cells */
    bool varies, large;  /* large enough for Unix seconds */
};

static struct survey survey_column(const struct csv_table *table, size_t column)
{
    struct survey survey = {0};
    size_t votes[TIME_ABSOLUTE + 1] = {0}, large = 0;
    size_t samples = table->row_count < SAMPLE_ROWS ? table->row_count : SAMPLE_ROWS;
    for (size_t i = 0; i < samples; i++) {
        const char *cell = table_cell(table, i * table->row_count / samples, column);
        enum time_form form = cell_form(cell);
        struct number number;
        large += form == TIME_NUMBER && number_scan(cell, &number) && number_value(&number) > 6e8;
        survey.varies |= strcmp(cell, table_cell(table, 0, column)) != 0;
        if (form != TIME_NONE && ++votes[form] > votes[survey.form])
            survey.form = form;
    }
    survey.large = large * 2 > samples;
    return survey;
}

static size_t find_form(const struct csv_table *table, enum time_form form)
{
    size_t found = NO_COLUMN;
    for (size_t i = 0; i < table->column_count; i++) {
        if (survey_column(table, i).form != form)
            continue;
        if (words_mean_time(&table->columns[i].words))
            return i;
        if (found == NO_COLUMN)
            found = i;
    }
    return found;
}

/* Where there are two dates, as of a start and an end, each is followed by its own time of day. */
static size_t find_clock(const struct csv_table *table, size_t date_column)
{
    size_t next = date_column + 1;
    bool follows = next < table->column_count && words_mean_time(&table->columns[next].words) &&
                   survey_column(table, next).form == TIME_CLOCK;
    return follows ? next : find_form(table, TIME_CLOCK);
}

/* 0 for a column that is not the time. Dates beat elapsed time, so that --from and --to work. */
static int merit(const struct csv_table *table, size_t column, bool has_date_column)
{
    struct survey survey = survey_column(table, column);
    const struct words *words = &table->columns[column].words;
    int named = words_mean_time(words);
    if (survey.form == TIME_NONE)
        return named ? 1 : 0;
    if (survey.form == TIME_NUMBER && !named && !(survey.large && column == 0))
        return 0;
    int form = (int)survey.form;
    if (survey.form == TIME_CLOCK && has_date_column)
        form = TIME_LOCAL;
    if ((survey.form == TIME_NUMBER && survey.large) ||
        (form == TIME_LOCAL && words_have(words, "utc|gmt")))
        form = TIME_ABSOLUTE;
    /* A feed also says when each row was made. */
    bool of_the_row = words_have(words, "created|updated|modified|published|issued|retrieved");
    return 100 * survey.varies + 10 * form + 2 * named + words_are(words, "time|timestamp") -
           6 * of_the_row;
}

static const char *option_of(const struct csv_table *table)
{
    return table->time_option ? table->time_option : "--time-column";
}

static int choose_columns(const struct csv_table *table, struct time_column *times,
                          struct error *err)
{
    bool has_date_column = find_form(table, TIME_DATE) != NO_COLUMN;
    int best = 0;
    char list[400] = "";
    for (size_t i = 0; i < table->column_count; i++) {
        int score = merit(table, i, has_date_column);
        if (score > best) {
            best = score;
            times->column = i;
        }
        table_list_column(table, i, list, sizeof list);
    }
    if (best)
        return 0;
    return error_set(err, -EINVAL, "%s:%u: no column of times among %s; name it with %s",
                     table->path, table->header_line, list, option_of(table));
}

static int find_wanted(const struct csv_table *table, const char *wanted, struct time_column *times,
                       struct error *err)
{
    const char *option = option_of(table), *comma = strchr(wanted, ',');
    int rc = table_find_column(table, wanted, option, &times->column, err);
    if (rc == 0 || !comma)
        return rc;
    char date[256];
    snprintf(date, sizeof date, "%.*s", (int)(comma - wanted), wanted);
    rc = table_find_column(table, date, option, &times->column, err);
    return rc < 0 ? rc : table_find_column(table, comma + 1, option, &times->clock_column, err);
}

int time_column_read(struct csv_table *table, const char *wanted, const char *date_order,
                     struct time_column *times, struct text_list *warnings, struct error *err)
{
    *times = (struct time_column){.clock_column = NO_COLUMN, .order = DATE_ORDERS};
    int rc = wanted ? find_wanted(table, wanted, times, err) : choose_columns(table, times, err);
    if (rc < 0)
        return rc;
    enum time_form form = survey_column(table, times->column).form;
    if (form == TIME_DATE && times->clock_column == NO_COLUMN)
        times->clock_column = find_clock(table, times->column);
    size_t date_column = form == TIME_CLOCK ? find_form(table, TIME_DATE) : NO_COLUMN;
    if (date_column != NO_COLUMN) {
        times->clock_column = times->column;
        times->column = date_column;
        form = TIME_DATE;
    }
    if (form == TIME_NONE)
        return table_fail(table, 0, err,
                          "'%.60s' in column '%.60s' is not a time; write it as in "
                          "2025-11-02T10:00:00, or name another column with %s",
                          table_cell(table, 0, times->column), table->columns[times->column].name,
                          option_of(table));
    times->ns = calloc(table->row_count, sizeof *times->ns);
    if (!times->ns)
        return error_no_memory(err);
    if (form == TIME_NUMBER)
        rc = time_numbers_read(table, times, warnings, err);
    else
        rc = time_dates_read(table, form != TIME_CLOCK, date_order, times, warnings, err);
    if (rc < 0) {
        free(times->ns);
        times->ns = NULL;
        return rc;
    }
    for (size_t row = 0; row < table->row_count; row++) {
        if (times->ns[row] != NO_TIME)
            continue;
        bool pair = times->clock_column != NO_COLUMN;
        table_skip(table, table->rows[row].line, "'%.60s%s%.30s' is not a time like the others",
                   table_cell(table, row, times->column), pair ? " " : "",
                   pair ? table_cell(table, row, times->clock_column) : "");
    }
    return 0;
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

int64_t time_median(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_times);
    return values[(count - 1) / 2];
}
