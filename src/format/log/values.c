#include "format/log/values.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/table/number_column.h"

#define MIB 1048576.0
#define LARGEST_DEVICE_W 5000.0
#define LARGEST_NODE_W 50000.0

/* What meters and drivers write for "no reading": all ones, in watts or in milliwatts. */
static bool is_sentinel(double written, double watts)
{
    return watts >= 1e8 || watts == 65535 || fabs(watts - 4294967.295) < 0.5 ||
           fabs(watts - 2147483.647) < 0.5 || written == 4294967295.0 || written == 2147483647.0;
}

/* A cell's own unit wins over its column's. Nearly always it is that of the cell before. */
struct cell_unit {
    const char *suffix;
    double watts;
};

static double find_unit_w(struct cell_unit *last, const char *suffix)
{
    if (!last->suffix || strcmp(last->suffix, suffix) != 0) {
        struct words words;
        words_split(&words, suffix);
        bool plain = !strchr(words.text, ' ') && strcmp(suffix, "MW") != 0;
        *last = (struct cell_unit){suffix, plain ? power_unit_w(&words) : 0};
    }
    return last->watts;
}

static char presume_mark(const struct csv_table *table, const struct power_columns *columns)
{
    char mark = 0;
    for (size_t i = 0; i < columns->count && !mark; i++) {
        const struct power_column *column = &columns->items[i];
        double largest_w = column->one_device ? LARGEST_DEVICE_W : LARGEST_NODE_W;
        mark = number_column_presume(table, column->column, largest_w / column->unit_w);
    }
    return mark;
}

static int read_power(const struct csv_table *table, const struct power_column *column,
                      char presumed, double *values, size_t *valid, struct text_list *warnings,
                      struct error *err)
{
    struct number_column numbers = {
        .table = table, .column = column->column, .presumed = presumed, .warnings = warnings};
    struct cell_unit unit = {0};
    size_t false_count = 0, false_row = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        struct number number;
        int rc = number_column_get(&numbers, row, &number, err);
        if (rc < 0)
            return rc;
        values[row] = NAN;
        if (rc == 0 && number_is_missing(table_cell(table, row, column->column)))
            continue;
        double unit_w = !rc              ? 0
                        : *number.suffix ? find_unit_w(&unit, number.suffix)
                                         : column->unit_w;
        double written = number_value(&number), watts = written * unit_w;
        if (unit_w > 0 && watts >= 0 && !is_sentinel(written, watts)) {
            values[row] = watts * 1e6;
            ++*valid;
        } else if (!false_count++) {
            false_row = row;
        }
    }
    const char *name = table->columns[column->column].name;
    if (false_count)
        return table_warn(warnings, err,
                          "Ignored %zu impossible or unreadable value%s in column '%.60s' of %s, "
                          "the first on line %u: '%.40s'.",
                          false_count, false_count == 1 ? "" : "s", name, table->path,
                          table->rows[false_row].line,
                          table_cell(table, false_row, column->column));
    return *valid ? 0
                  : table_warn(warnings, err, "Column '%.60s' of %s has no readings.", name,
                               table->path);
}

/*
 * A last line with no end may be whole, or "56.12" cut to "5". It is taken for torn if it has fewer
 * digits than the rows before it and lacks decimals or a unit that all of them have.
 */
static bool ends_torn(const struct csv_table *table, size_t column, bool fixed_format)
{
    size_t last = table->row_count - 1;
    if (!table->unterminated || !last || column + 1 != table->rows[last].cell_count)
        return false;
    const char *cell = table_cell(table, last, column);
    size_t digits = strspn(cell, "0123456789"), tail = strlen(cell + digits);
    for (size_t row = last > 20 ? last - 20 : 0; row < last; row++) {
        const char *before = table_cell(table, row, column);
        size_t before_digits = strspn(before, "0123456789");
        if (before_digits && (strlen(before + before_digits) <= tail ||
                              (!fixed_format && (tail || before_digits <= digits))))
            return false;
    }
    return digits > 0;
}

static double *add_column(const struct csv_table *table, struct log_values *values, size_t column,
                          enum metric metric)
{
    struct log_column *item = ARRAY_ADD(values->items, values->count);
    if (!item)
        return NULL;
    *item = (struct log_column){column, metric, calloc(table->row_count, sizeof(double))};
    return item->values;
}

uint64_t log_values_bytes(const char *cell)
{
    struct number number;
    if (!number_scan(cell, &number) || number.negative)
        return 0;
    double mib = number_value(&number) * (number.doubtful ? 1000 : 1); /* it is never a fraction */
    return mib < 1e9 ? (uint64_t)(mib * MIB) : 0;
}

static int read_gpu_extras(const struct csv_table *table, struct log_values *values,
                           struct error *err)
{
    static const struct {
        const char *names;
        enum metric metric;
        double scale, largest;
    } extras[] = {
        {"utilization gpu|utilization gpu %", METRIC_UTIL, 1, 100},
        {"utilization memory|utilization memory %", METRIC_MEM_UTIL, 1, 100},
        {"memory used|memory used mi b|memory used mib", METRIC_MEM_USED, MIB, 1e9},
        {"temperature gpu|temperature gpu c", METRIC_TEMPERATURE, 1000, 200},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(extras); i++) {
        size_t column = power_columns_find(table, extras[i].names);
        if (column == NO_COLUMN)
            continue;
        double *to = add_column(table, values, column, extras[i].metric);
        if (!to)
            return error_no_memory(err);
        for (size_t row = 0; row < table->row_count; row++) {
            const char *cell = table_cell(table, row, column);
            struct number number;
            if (!number_scan(cell, &number) || number.negative ||
                number_value(&number) > extras[i].largest)
                to[row] = NAN;
            else if (extras[i].metric == METRIC_MEM_USED)
                to[row] = (double)log_values_bytes(cell);
            else
                to[row] = number_value(&number) * extras[i].scale;
        }
        if (ends_torn(table, column, true))
            to[table->row_count - 1] = NAN;
    }
    return 0;
}

int log_values_read(const struct csv_table *table, const struct power_columns *columns,
                    struct log_values *values, struct text_list *warnings, struct error *err)
{
    size_t all_valid = 0, last = table->row_count - 1;
    char presumed = presume_mark(table, columns);
    for (size_t i = 0; i < columns->count; i++) {
        size_t column = columns->items[i].column, valid = 0;
        double *to = add_column(table, values, column, METRIC_POWER);
        int rc = to ? read_power(table, &columns->items[i], presumed, to, &valid, warnings, err)
                    : error_no_memory(err);
        if (rc == 0 && ends_torn(table, column, columns->nvidia_smi)) {
            to[last] = NAN;
            rc = table_warn(warnings, err, "Ignored '%.40s' on line %u of %s, which is cut short.",
                            table_cell(table, last, column), table->rows[last].line, table->path);
        }
        if (rc < 0)
            return rc;
        all_valid += valid;
    }
    if (!all_valid)
        return table_fail(table, 0, err,
                          "column '%.60s' has no reading of power, only such as '%.40s'",
                          table->columns[columns->items[0].column].name,
                          table_cell(table, 0, columns->items[0].column));
    return columns->nvidia_smi ? read_gpu_extras(table, values, err) : 0;
}

void log_values_clear(struct log_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        free(values->items[i].values);
    free(values->items);
    *values = (struct log_values){0};
}
