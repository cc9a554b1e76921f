#include "format/series_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/series/columns.h"
#include "format/series/times.h"
#include "format/table/number_column.h"

#define MOST_G_PER_KWH 5000
#define MOST_PRICE 1e9
/* With no unit stated, values beyond these are likelier kg/kWh, or cents or prices of a MWh. */
#define LEAST_BARE_G_PER_KWH 2
#define MOST_BARE_PRICE 3

const char *const series_kind_names[SERIES_KINDS] = {"carbon", "price"};

struct row {
    struct step step; /* the value is NAN if the row has none; the end is NO_TIME if not given */
    size_t row;
};

struct reader {
    const struct series_options *options;
    struct text_list *warnings;
    struct csv_table table;
    struct series_times times;
    struct series_values values;
    struct row *rows;
    size_t count;
};

/* Leaves the value NAN if the cell has none. */
static int read_value(struct reader *reader, struct number_column *numbers, size_t row,
                      double *value, struct error *err)
{
    struct csv_table *table = &reader->table;
    const char *cell = table_cell(table, row, numbers->column);
    struct number number;
    int rc = number_column_get(numbers, row, &number, err);
    /* 5-10 and 1 2 only begin with a number. */
    if (rc == 1 && *number.suffix && strchr("0123456789-+.,:%", *number.suffix))
        rc = 0;
    if (rc == 0 && !number_is_missing(cell))
        table_skip(table, table->rows[row].line, "'%.40s' is not a number", cell);
    if (rc <= 0)
        return rc;
    *value = number_value(&number) * reader->values.scale;
    bool is_carbon = reader->options->kind == SERIES_CARBON;
    if (is_carbon ? *value >= 0 && *value <= MOST_G_PER_KWH : fabs(*value) <= MOST_PRICE)
        return 0;
    return table_fail(table, row, err, "'%.40s' would be %g %s; mend it, or give --%s-unit", cell,
                      *value, is_carbon ? "g/kWh, which no grid has" : "for a kWh",
                      series_kind_names[reader->options->kind]);
}

static struct number_column numbers_of(const struct reader *reader, size_t column)
{
    const struct csv_table *table = &reader->table;
    double largest = reader->options->kind == SERIES_CARBON ? MOST_G_PER_KWH : 50;
    struct number_column numbers = {table, column, .warnings = reader->warnings};
    if (column != NO_COLUMN)
        numbers.presumed = number_column_presume(table, column, largest / reader->values.scale);
    return numbers;
}

static int read_rows(struct reader *reader, struct error *err)
{
    const struct csv_table *table = &reader->table;
    struct number_column values = numbers_of(reader, reader->values.column);
    struct number_column spare = numbers_of(reader, reader->values.spare);
    if (!(reader->rows = calloc(table->row_count, sizeof *reader->rows)))
        return error_no_memory(err);
    for (size_t row = 0; row < table->row_count; row++) {
        struct step step = {reader->times.begins.ns[row],
                            reader->times.ends_ns ? reader->times.ends_ns[row] : NO_TIME, NAN};
        if (step.begin_ns == NO_TIME)
            continue;
        int rc = read_value(reader, &values, row, &step.value, err);
        if (rc == 0 && isnan(step.value) && spare.column != NO_COLUMN)
            rc = read_value(reader, &spare, row, &step.value, err);
        if (rc < 0)
            return rc;
        reader->rows[reader->count++] = (struct row){step, row};
    }
    return table_report_skipped(table, reader->warnings, err);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->step.begin_ns != b->step.begin_ns)
        return a->step.begin_ns < b->step.begin_ns ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static const char *other_remedy(const struct reader *reader, size_t row)
{
    const struct time_column *begins = &reader->times.begins;
    struct time_fields fields;
    if (time_dates_scan(&reader->table, begins, row, &fields) && !fields.clock_parts)
        return ", or give each the time of day at which it starts, as in 13:00";
    return begins->local && !begins->european
               ? ", or set TZ to the file's time zone if the clocks changed then"
               : "";
}

/* Sorts the rows, and drops those that repeat another. */
static int order_rows(struct reader *reader, struct error *err)
{
    const struct csv_table *table = &reader->table;
    qsort(reader->rows, reader->count, sizeof *reader->rows, compare_rows);
    size_t kept = 0;
    for (const struct row *row = reader->rows; row < reader->rows + reader->count; row++) {
        struct row *last = kept ? &reader->rows[kept - 1] : NULL;
        if (!last || last->step.begin_ns != row->step.begin_ns)
            reader->rows[kept++] = *row;
        else if (isnan(last->step.value))
            *last = *row;
        else if (!isnan(row->step.value) && row->step.value != last->step.value)
            return table_fail(table, row->row, err,
                              "'%.40s' has another value on line %u; keep one%s",
                              table_cell(table, row->row, reader->times.begins.column),
                              table->rows[last->row].line, other_remedy(reader, row->row));
    }
    reader->count = kept;
    return 0;
}

/* A missing end is the next row's beginning, or never. */
static int check_ends(const struct reader *reader, struct step_series *series, struct error *err)
{
    const struct csv_table *table = &reader->table;
    for (size_t i = 0; i < series->count; i++) {
        struct step *step = &series->steps[i];
        size_t row = reader->rows[i].row;
        const char *cell = reader->times.end_texts[row];
        int64_t next_ns = i + 1 < series->count ? step[1].begin_ns : INT64_MAX;
        if (step->end_ns == NO_TIME && !number_is_missing(cell))
            return table_fail(table, row, err, "'%.40s' is not a time like the others", cell);
        /* Some end a second or a minute early: 10:00 to 10:59. */
        if (step->end_ns == NO_TIME ||
            (step->end_ns < next_ns && step->end_ns >= next_ns - 60000000000 &&
             step->end_ns - step->begin_ns > 10 * (next_ns - step->end_ns)))
            step->end_ns = next_ns;
        if (step->end_ns <= step->begin_ns)
            return table_fail(table, row, err, "its end, '%.40s', is not after its start", cell);
        if (step->end_ns > next_ns)
            return table_fail(table, row, err, "it lasts until '%.40s', past the start of line %u",
                              cell, table->rows[reader->rows[i + 1].row].line);
    }
    return 0;
}

static int make_steps(const struct reader *reader, struct step_series *series, struct error *err)
{
    const struct csv_table *table = &reader->table;
    if (reader->count < 2 && !reader->times.ends_ns)
        return error_set(err, -EINVAL,
                         "%s has only one time, which does not tell how long its value holds; add "
                         "a row, or a column named end",
                         table->path);
    if (!(series->steps = calloc(reader->count + 1, sizeof *series->steps)))
        return error_no_memory(err);
    for (; series->count < reader->count; series->count++)
        series->steps[series->count] = reader->rows[series->count].step;
    int rc = reader->times.ends_ns                ? check_ends(reader, series, err)
             : step_series_infer_ends(series) < 0 ? error_no_memory(err)
                                                  : 0;
    series->count = 0;
    for (size_t i = 0; i < reader->count; i++) {
        if (!isnan(series->steps[i].value))
            series->steps[series->count++] = series->steps[i];
    }
    if (rc == 0 && !series->count)
        return error_set(err, -EINVAL, "%s has no value in column '%.60s'", table->path,
                         table->columns[reader->values.column].name);
    return rc;
}

static int check_bare_values(const struct reader *reader, const struct step_series *series,
                             struct error *err)
{
    bool is_carbon = reader->options->kind == SERIES_CARBON;
    size_t odd = 0, zero = 0;
    for (size_t i = 0; i < series->count; i++) {
        double value = fabs(series->steps[i].value);
        odd += is_carbon ? value < LEAST_BARE_G_PER_KWH : value > MOST_BARE_PRICE;
        zero += value == 0;
    }
    if (reader->values.unit_known || zero == series->count ||
        (is_carbon ? odd < series->count : 2 * odd <= series->count))
        return 0;
    return error_set(err, -EINVAL, "%s:%u: column '%.60s' names no unit, and its values %s",
                     reader->table.path, reader->table.header_line,
                     reader->table.columns[reader->values.column].name,
                     is_carbon ? "are low for g/kWh; give --carbon-unit g/kWh or kg/kWh"
                               : "are high for a kWh; give --price-unit /kWh, /MWh or ct/kWh");
}

static void describe(const struct reader *reader, struct factor_series *file)
{
    const struct table_column *columns = reader->table.columns;
    const struct series_values *values = &reader->values;
    char text[sizeof file->column];
    bool spare = values->spare != NO_COLUMN;
    snprintf(text, sizeof text, "%.70s%s%.70s", columns[values->column].name,
             spare ? ", else " : "", spare ? columns[values->spare].name : "");
    TEXT_COPY(file->column, text);
    TEXT_COPY(file->currency, values->currency ? values->currency : "");
}

int series_file_read(const char *path, const struct series_options *options,
                     struct factor_series *file, struct text_list *warnings, struct error *err)
{
    *file = (struct factor_series){0};
    struct reader reader = {options, warnings};
    int rc = table_read(path, &reader.table, err);
    if (rc == 0)
        rc = series_choose_zone(&reader.table, options, err);
    if (rc == 0)
        rc = series_times_read(&reader.table, options, &reader.times, warnings, err);
    if (rc == 0)
        rc =
            series_choose_column(&reader.table, options, &reader.times.begins, &reader.values, err);
    if (rc == 0)
        rc = series_find_unit(&reader.table, options, &reader.values, warnings, err);
    if (rc == 0)
        rc = read_rows(&reader, err);
    if (rc == 0)
        rc = order_rows(&reader, err);
    if (rc == 0)
        rc = make_steps(&reader, &file->steps, err);
    if (rc == 0)
        rc = check_bare_values(&reader, &file->steps, err);
    if (rc == 0)
        describe(&reader, file);
    else
        step_series_clear(&file->steps);
    free(reader.rows);
    series_times_clear(&reader.times);
    table_clear(&reader.table);
    return rc;
}
