#include "format/series/columns.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/timeparse.h"
#include "format/table/number.h"
#include "format/table/time_range.h"

#define SAMPLE_CELLS 50
#define BEGINS "from|start|begin|beginning|starts|von|beginn|debut"
#define ENDS "to|end|until|ending|ends|bis|ende|fin"
#define FORECASTS "forecast|forecasted|predicted|prediction|prognose"

static bool names_zone(const struct words *words)
{
    return words_are(words, "zone|zone id|zoneid|zone name|zone key|zone code|bidding zone|country|"
                            "country code|region|region id|regionid|region name|shortname|area|"
                            "area code|area name|price area|pricearea|map code|ba|location|node|"
                            "sequence");
}

static int keep_zone(struct csv_table *table, const struct series_options *options,
                     struct error *err)
{
    size_t kept = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        bool wanted = false;
        for (size_t i = 0; i < table->column_count && !wanted; i++)
            wanted = names_zone(&table->columns[i].words) &&
                     strcasecmp(table_cell(table, row, i), options->zone) == 0;
        if (wanted)
            table->rows[kept++] = table->rows[row];
    }
    if (!kept)
        return error_set(err, -EINVAL,
                         "%s has no row with '%.60s' (--%s-zone) in a column named zone, region, "
                         "area or country",
                         table->path, options->zone, series_kind_names[options->kind]);
    table->unterminated &= kept == table->row_count;
    table->row_count = kept;
    return 0;
}

int series_choose_zone(struct csv_table *table, const struct series_options *options,
                       struct error *err)
{
    int rc = options->zone ? keep_zone(table, options, err) : 0;
    /* From the right, where files have the zone's short code. */
    for (size_t i = table->column_count; rc == 0 && i-- > 0;) {
        const char *first = "";
        for (size_t row = 0; names_zone(&table->columns[i].words) && row < table->row_count;
             row++) {
            const char *cell = table_cell(table, row, i);
            bool torn = table->unterminated && row + 1 == table->row_count;
            if (*first && *cell && !torn && strcasecmp(first, cell) != 0)
                return table_fail(table, row, err,
                                  "column '%.60s' has more than one zone, such as '%.40s' and "
                                  "'%.40s'; choose one with --%s-zone",
                                  table->columns[i].name, first, cell,
                                  series_kind_names[options->kind]);
            first = *first ? first : cell;
        }
        /* The names beside a zone's code may be spelt in several ways. */
        if (*first && words_begin(&table->columns[i].words, "zone id|zone key|zone code"))
            break;
    }
    return rc;
}

static bool is_time(const char *cell)
{
    struct time_fields fields;
    struct number number;
    return time_scan(cell, &fields) ||
           (number_scan(cell, &number) && !*number.suffix && number_value(&number) > 6e8);
}

bool series_is_number(const char *cell)
{
    struct number number;
    cell += *cell == '(';
    size_t sign = series_sign_bytes(cell);
    return number_scan(cell + (sign ? sign + (*cell == '-') : 0), &number) && !is_time(cell) &&
           !time_is_range(cell);
}

bool series_mostly(const struct csv_table *table, size_t column, bool (*is)(const char *cell))
{
    size_t seen = 0, passed = 0;
    for (size_t row = 0; row < table->row_count && seen < SAMPLE_CELLS; row++) {
        const char *cell = table_cell(table, row, column);
        seen += !number_is_missing(cell);
        passed += is(cell);
    }
    return 2 * passed > seen;
}

static size_t find_times(const struct csv_table *table, const char *names)
{
    size_t found = NO_COLUMN;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct words *words = &table->columns[i].words;
        if (words_have(words, names) && (found == NO_COLUMN || words_have(words, "utc|gmt")) &&
            series_mostly(table, i, is_time))
            found = i;
    }
    return found;
}

void series_find_bounds(const struct csv_table *table, size_t *begin, size_t *end)
{
    *begin = find_times(table, BEGINS);
    *end = find_times(table, ENDS);
}

/* 0 for a column that cannot be the one. Of those that can, the highest is. */
static int merit(const struct csv_table *table, size_t column, enum series_kind kind)
{
    const struct table_column *named = &table->columns[column];
    const struct words *words = &named->words;
    bool is_carbon = words_have(words, "intensity|carbon|co|co 2|moer|emission|emissions|ci") ||
                     strcasestr(named->name, "co2") || strcasestr(named->name, "co\u2082");
    bool is_price = words_have(words, "price|prices|tariff|rate|cost|lmp|spot|preis|prix|precio") ||
                    series_currency(named->name);
    bool fits = kind == SERIES_CARBON ? is_carbon : is_price && !is_carbon;
    if (!series_mostly(table, column, series_is_number) || names_zone(words) ||
        words_have(words, "%|percent|percentage|pct|share") ||
        (!fits && (is_carbon || is_price || words_mean_time(words))))
        return 0;
    return 1 + 8 * fits + 4 * words_have(words, "value|values|actual") * !fits +
           2 * (fits && words_have(words, "lca|life cycle|lifecycle"));
}

static bool is_forecast(const struct csv_table *table, size_t column)
{
    return words_have(&table->columns[column].words, FORECASTS);
}

int series_choose_column(const struct csv_table *table, const struct series_options *options,
                         const struct time_column *times, struct series_values *values,
                         struct error *err)
{
    char option[32], list[400] = "";
    snprintf(option, sizeof option, "--%s-column", series_kind_names[options->kind]);
    *values = (struct series_values){.spare = NO_COLUMN};
    if (options->column)
        return table_find_column(table, options->column, option, &values->column, err);
    int best = 0;
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        int score =
            i == times->column || i == times->clock_column ? 0 : merit(table, i, options->kind);
        /* A column named only "forecast" ranks with one named only "actual". */
        score += score == 1 && is_forecast(table, i) ? 4 : 0;
        if (score > best) {
            best = score;
            count = 0;
            list[0] = '\0';
        }
        if (score && score == best) {
            *(count++ ? &values->spare : &values->column) = i;
            table_list_column(table, i, list, sizeof list);
        }
    }
    if (count == 2 && is_forecast(table, values->column) != is_forecast(table, values->spare)) {
        if (is_forecast(table, values->column))
            *values = (struct series_values){.column = values->spare, .spare = values->column};
        return 0;
    }
    if (count == 1)
        return 0;
    for (size_t i = 0; !count && i < table->column_count; i++)
        table_list_column(table, i, list, sizeof list);
    return error_set(err, -EINVAL, "%s:%u: %s column of %s among %s; name one with %s", table->path,
                     table->header_line, count ? "more than one" : "no",
                     options->kind == SERIES_CARBON ? "carbon intensities" : "prices", list,
                     option);
}
