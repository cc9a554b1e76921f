#include "format/power_log.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/log/rows.h"

struct reader {
    struct csv_table table;
    struct time_column times;
    struct power_columns columns;
    struct log_values values;
    struct row_groups groups;
};

/* The first value that a group has in the column of one of these names, or "". */
static const char *find_text(const struct csv_table *table, const struct row_group *group,
                             const char *names)
{
    size_t column = power_columns_find(table, names);
    for (size_t i = 0; column != NO_COLUMN && i < group->count; i++) {
        const char *cell = table_cell(table, group->rows[i].row, column);
        if (*cell && *cell != '[')
            return cell;
    }
    return "";
}

static void describe_gpu(const struct reader *reader, size_t number, struct device *device)
{
    const struct csv_table *table = &reader->table;
    const struct row_group *group = &reader->groups.items[number];
    uint64_t index;
    if (!text_to_u64(find_text(table, group, "index|gpu index|gpu id|gpu"), &index))
        index = number;
    snprintf(device->name, sizeof device->name, "gpu%llu", (unsigned long long)index);
    /* nvidia-smi writes 00000000:3B:00.0 for the kernel's 0000:3b:00.0. */
    const char *pci = find_text(table, group, "pci bus id|gpu bus id");
    TEXT_COPY(device->pci, strcspn(pci, ":") == 8 && text_after(pci, "0000") ? pci + 4 : pci);
    for (char *c = device->pci; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'F' ? *c | 0x20 : *c);
    const char *uuid = find_text(table, group, "uuid|gpu uuid");
    TEXT_COPY(device->id, *uuid ? uuid : device->pci);
    TEXT_COPY(device->model, find_text(table, group, "name|gpu name"));
    device->mem_total_bytes = log_values_bytes(
        find_text(table, group, "memory total|memory total mi b|memory total mib"));
}

/* Sets sources[channel] to the index of the values that the channel is made from. */
static void build_catalog(const struct reader *reader, size_t number, struct catalog *catalog,
                          size_t *sources)
{
    const struct power_columns *columns = &reader->columns;
    bool described = !columns->nvidia_smi && (reader->groups.count == 1 || columns->count > 1);
    size_t count = 0;
    TEXT_COPY(catalog->source, columns->nvidia_smi ? "nvidia-smi" : "log");
    for (size_t i = 0; i < columns->count; i++) {
        const struct power_column *column = &columns->items[i];
        struct device *device =
            catalog_add_device(catalog, column->kind, reader->table.columns[column->column].name);
        struct channel *channel = catalog_add_channel(catalog, METRIC_POWER, 1);
        sources[count++] = i;
        if (!column->one_device)
            channel->max_power_w = 0;
        if (described || column->kind != DEVICE_GPU)
            continue;
        described = true;
        describe_gpu(reader, number, device);
        for (size_t j = columns->count; j < reader->values.count; j++) {
            catalog_add_channel(catalog, reader->values.items[j].metric, 1);
            sources[count++] = j;
        }
    }
}

static struct reading average(const double *values, const struct timed_row *rows, size_t count)
{
    double sum = 0;
    size_t valid = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[rows[i].row])) {
            sum += values[rows[i].row];
            valid++;
        }
    }
    if (!valid)
        return (struct reading){0};
    double mean = valid == 1 ? sum : sum / (double)valid;
    uint64_t whole = (uint64_t)mean;
    return (struct reading){.raw = whole + (mean - (double)whole >= 0.5), .valid = true};
}

static int fill_series(const struct row_group *group, const struct log_values *values,
                       const size_t *sources, struct log_series *series)
{
    size_t width = series->catalog.channel_count;
    series->unix_ns = calloc(group->count, sizeof *series->unix_ns);
    series->readings = calloc(group->count * width, sizeof *series->readings);
    int64_t *intervals_ns = calloc(group->count, sizeof *intervals_ns);
    if (!series->unix_ns || !series->readings || !intervals_ns) {
        free(intervals_ns);
        return -ENOMEM;
    }
    const struct timed_row *rows = group->rows;
    for (size_t i = 0, end; i < group->count; i = end) {
        for (end = i + 1; end < group->count && rows[end].ns == rows[i].ns;)
            end++;
        size_t row = series->row_count++;
        series->unix_ns[row] = rows[i].ns;
        if (row)
            intervals_ns[row - 1] = rows[i].ns - rows[i - 1].ns;
        for (size_t j = 0; j < width; j++)
            series->readings[row * width + j] =
                average(values->items[sources[j]].values, rows + i, end - i);
    }
    series->catalog.period_ns = time_median(intervals_ns, series->row_count - 1);
    free(intervals_ns);
    return 0;
}

static int add_series(const struct reader *reader, size_t number, struct power_log *log,
                      struct error *err)
{
    const struct csv_table *table = &reader->table;
    const struct row_group *group = &reader->groups.items[number];
    if (group->rows[0].ns == group->rows[group->count - 1].ns)
        return table_warn(&log->warnings, err,
                          "Left out the GPU on line %u of %s, which was read only once.",
                          table->rows[group->rows[0].row].line, table->path);
    size_t *sources = calloc(reader->values.count, sizeof *sources);
    struct log_series *series = sources ? ARRAY_ADD(log->series, log->series_count) : NULL;
    if (series)
        build_catalog(reader, number, &series->catalog, sources);
    bool built = series && !series->catalog.out_of_memory &&
                 fill_series(group, &reader->values, sources, series) == 0;
    free(sources);
    return built ? 0 : error_no_memory(err);
}

static int read_log(struct reader *reader, const struct power_log_options *options,
                    struct power_log *log, struct error *err)
{
    struct csv_table *table = &reader->table;
    struct text_list *warnings = &log->warnings;
    int rc = time_column_read(table, options->time_column, options->date_order, &reader->times,
                              warnings, err);
    if (rc == 0)
        rc = power_columns_choose(table, &reader->times, options, &reader->columns, warnings, err);
    if (rc == 0)
        rc = log_rows_group(table, &reader->times, &reader->columns, &reader->groups, err);
    if (rc == 0)
        rc = table_report_skipped(table, warnings, err);
    if (rc == 0)
        rc = log_values_read(table, &reader->columns, &reader->values, warnings, err);
    struct log_order order = {
        table,   &reader->times, &reader->columns, &reader->values, reader->groups.identified,
        warnings};
    for (size_t i = 0; rc == 0 && i < reader->groups.count; i++) {
        rc = log_order_rows(&order, &reader->groups.items[i], err);
        if (rc == 0)
            rc = add_series(reader, i, log, err);
    }
    log->elapsed_time = reader->times.elapsed;
    if (rc < 0 || log->series_count)
        return rc;
    if (table->skipped_count)
        return error_set(err, -EINVAL, "%s:%u: %s, and fewer than two times are left", table->path,
                         table->skipped_line, table->skipped_why.text);
    return table_fail(table, 0, err, "'%.60s' is the only time, and energy needs at least two",
                      table_cell(table, 0, reader->times.column));
}

int power_log_read(const char *path, const struct power_log_options *options, struct power_log *log,
                   struct error *err)
{
    static const struct power_log_options defaults = {0};
    *log = (struct power_log){0};
    struct reader reader = {0};
    int rc = table_read(path, &reader.table, err);
    if (rc == 0)
        rc = read_log(&reader, options ? options : &defaults, log, err);
    log_rows_clear(&reader.groups);
    log_values_clear(&reader.values);
    free(reader.columns.items);
    free(reader.times.ns);
    table_clear(&reader.table);
    if (rc < 0)
        power_log_clear(log);
    return rc;
}

void power_log_clear(struct power_log *log)
{
    for (size_t i = 0; i < log->series_count; i++) {
        catalog_clear(&log->series[i].catalog);
        free(log->series[i].unix_ns);
        free(log->series[i].readings);
    }
    free(log->series);
    text_list_clear(&log->warnings);
    *log = (struct power_log){0};
}
