/* perun's CSV, a row for each sample, into a tree that has the sensors' readings and no more. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/timeparse.h"
#include "format/perun/formats.h"
#include "format/table/number_column.h"

/* The first four say where in the tree a row belongs. */
enum field {
    ROUND,
    HOST,
    GROUP,
    SENSOR,
    UNIT,
    MAGNITUDE,
    TIME,
    VALUE,
    FIELDS
};

/* A counter that falls was reset, so the analysis bridges that interval and says so. */
#define COUNTER_START (UINT64_C(1) << 61)
#define COUNTER_FALL (UINT64_C(1) << 46)

struct sample_row {
    size_t row;
    double seconds, value; /* the value is NAN if there is none */
};

struct reader {
    struct perun_tree *tree;
    struct csv_table table;
    size_t columns[FIELDS];
    struct sample_row *rows;
    size_t count;
    union perun_value *values; /* on their way to the tree */
    bool is_ours;
    struct text_list warnings;
    struct error *err;
};

static const char *cell(const struct reader *reader, size_t row, enum field field)
{
    return table_cell(&reader->table, row, reader->columns[field]);
}

static int find_columns(struct reader *reader)
{
    static const char *const names[FIELDS] = {"run id", "hostname",  "device group", "sensor",
                                              "unit",   "magnitude", "timestep",     "value"};
    const struct csv_table *table = &reader->table;
    for (int field = 0; field < FIELDS; field++) {
        size_t i = 0;
        while (i < table->column_count && !words_begin(&table->columns[i].words, names[field]))
            i++;
        if (i == table->column_count)
            return error_set(reader->err, -EINVAL, "%s:%u: perun's CSV lacks its column \"%s\"",
                             table->path, table->header_line, names[field]);
        reader->columns[field] = i;
    }
    return 0;
}

static int read_number(struct reader *reader, struct number_column *column, size_t row,
                       double *value)
{
    struct number number;
    int rc = number_column_get(column, row, &number, reader->err);
    *value = rc > 0 && !number.suffix[0] ? number_value(&number) : NAN;
    return rc < 0 ? rc : 0;
}

static void lower_group(struct reader *reader, size_t row)
{
    for (char *at = (char *)cell(reader, row, GROUP); *at; at++)
        *at = (char)tolower((unsigned char)*at);
}

static int read_rows(struct reader *reader)
{
    struct number_column columns[FIELDS];
    for (int field = MAGNITUDE; field < FIELDS; field++)
        columns[field] = (struct number_column){&reader->table, reader->columns[field],
                                                .warnings = &reader->warnings};
    for (size_t row = 0; row < reader->table.row_count; row++) {
        double numbers[FIELDS];
        for (int field = MAGNITUDE; field < FIELDS; field++) {
            int rc = read_number(reader, &columns[field], row, &numbers[field]);
            if (rc < 0)
                return rc;
        }
        const char *sensor = cell(reader, row, SENSOR), *ending = strrchr(sensor, '_');
        if (!(numbers[MAGNITUDE] > 0) || isnan(numbers[TIME]) || !sensor[0]) {
            table_skip(&reader->table, reader->table.rows[row].line,
                       "it lacks a sensor, a magnitude or a timestep");
            continue;
        }
        lower_group(reader, row);
        /* perun has neither a whole node's meter nor a GPU's utilisation. */
        reader->is_ours |= strcasecmp(sensor, PERUN_REST_SENSOR) == 0 ||
                           (ending && strcasecmp(ending, "_UTIL") == 0);
        reader->rows[reader->count++] =
            (struct sample_row){row, numbers[TIME], numbers[VALUE] * numbers[MAGNITUDE]};
    }
    return table_report_skipped(&reader->table, &reader->warnings, reader->err);
}

/* The first level at which the rows part, or UNIT if they are one sensor's. */
static enum field parting(const struct reader *reader, const struct sample_row *a,
                          const struct sample_row *b)
{
    enum field field = ROUND;
    while (field < UNIT &&
           strcasecmp(cell(reader, a->row, field), cell(reader, b->row, field)) == 0)
        field++;
    return field;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sample_row *a = left, *b = right;
    enum field field = parting(context, a, b);
    if (field < UNIT)
        return strcasecmp(cell(context, a->row, field), cell(context, b->row, field));
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void add_series(struct reader *reader, struct perun_item *raw, const char *name,
                       size_t count, struct perun_unit unit)
{
    struct perun_array array = perun_store(reader->tree, reader->values, count);
    struct perun_item *dataset = perun_add_dataset(reader->tree, raw, name, unit.type, array);
    perun_describe(reader->tree, dataset, unit);
    perun_set_value(reader->tree, dataset, "valid_max", PERUN_FLOAT64, (union perun_value){0});
}

/* Each power is a counter's rise over the interval before it, so this gives the counter back. */
static void restore_counter(struct reader *reader, const struct sample_row *rows, size_t count)
{
    uint64_t counter = reader->values[0].whole = COUNTER_START;
    for (size_t i = 1; i < count; i++) {
        double span_s = rows[i].seconds - rows[i - 1].seconds;
        double uj = span_s > 0 ? rows[i].value * span_s * 1e6 : 0;
        counter += uj >= 0 && uj < (double)COUNTER_FALL ? (uint64_t)(uj + 0.5) : -COUNTER_FALL;
        reader->values[i].whole = counter;
    }
}

static const char *unit_of(const struct reader *reader, size_t row)
{
    static const char *const units[] = {"J", "W", "B", "%", "Hz"};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (strcasecmp(units[i], cell(reader, row, UNIT)) == 0)
            return units[i];
    }
    return NULL;
}

static int check_sensor(struct reader *reader, const struct sample_row *rows, size_t count)
{
    const char *name = cell(reader, rows->row, SENSOR);
    for (size_t i = 0; i < count; i++) {
        const char *unit = unit_of(reader, rows[i].row);
        if (!unit || unit != unit_of(reader, rows->row))
            return table_fail(&reader->table, rows[i].row, reader->err,
                              "\"%.20s\" is not perun's unit for %.80s",
                              cell(reader, rows[i].row, UNIT), name);
        if (rows[i].seconds == rows->seconds && fabs(rows[i].value - rows->value) > 0)
            return table_fail(&reader->table, rows[i].row, reader->err,
                              "%.80s begins a second time; give each run a file of its own", name);
    }
    return 0;
}

static void fill_sensor(struct reader *reader, struct perun_item *node,
                        const struct sample_row *rows, size_t count)
{
    struct perun_tree *tree = reader->tree;
    const char *unit = unit_of(reader, rows->row);
    const char *type = cell(reader, rows->row, GROUP);
    char card[64];
    bool is_gpu = strcmp(type, "gpu") == 0;
    snprintf(card, sizeof card, "%.*s", (int)strcspn(node->name, "_"), node->name);
    perun_set_text(tree, node, "device_type", type);
    perun_set_text(tree, node, "uuid", is_gpu ? card : "");
    struct perun_item *raw = perun_add(tree, node, PERUN_GROUP, "raw_data");
    for (size_t i = 0; i < count; i++)
        reader->values[i].real = rows[i].seconds;
    add_series(reader, raw, "timesteps", count, (struct perun_unit){"s", 1, PERUN_FLOAT64});
    /* perun reads a GPU's power as it is at that moment. */
    if (unit[0] == 'W' && (!is_gpu || reader->is_ours)) {
        restore_counter(reader, rows, count);
        add_series(reader, raw, "values", count, (struct perun_unit){"J", 1e-6, PERUN_UINT64});
        perun_set_text(tree, node, "basis", "integrated");
        return;
    }
    for (size_t i = 0; i < count; i++)
        reader->values[i].real = rows[i].value;
    add_series(reader, raw, "values", count, (struct perun_unit){unit, 1, PERUN_FLOAT64});
}

static int add_sensors(struct reader *reader, struct perun_item *run)
{
    struct perun_item *path[UNIT];
    const struct sample_row *rows = reader->rows;
    for (size_t first = 0, end = 0; first < reader->count; first = end) {
        while (end < reader->count && parting(reader, &rows[first], &rows[end]) == UNIT)
            end++;
        int rc = check_sensor(reader, rows + first, end - first);
        if (rc < 0)
            return rc;
        for (enum field level = first ? parting(reader, &rows[first - 1], &rows[first]) : ROUND;
             level < UNIT; level++)
            path[level] = perun_add_node(reader->tree, level ? path[level - 1] : run,
                                         (enum perun_level)(PERUN_ROUND + level),
                                         cell(reader, rows[first].row, level));
        fill_sensor(reader, path[SENSOR], rows + first, end - first);
    }
    return 0;
}

static void note_warnings(struct reader *reader, struct perun_item *run)
{
    char text[4096] = "perun's CSV has no regions, and not the run's PUE, intensity or price; its "
                      "HDF5 and JSON files do.";
    for (size_t i = 0; i < reader->warnings.count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "\n%s",
                 reader->warnings.items[i]);
    perun_set_text(reader->tree, run, "jobwatt_warnings", text);
}

/* Only the file's name, APP_ID.csv, tells them. An id is the start, unless one was given. */
static struct perun_item *add_run(struct perun_tree *tree, const char *path,
                                  struct perun_item **parent)
{
    char app[256];
    struct time_fields fields;
    TEXT_COPY(app, basename(path));
    char *dot = strrchr(app, '.');
    if (dot)
        *dot = '\0';
    char *id = strrchr(app, '_');
    if (id)
        *id++ = '\0';
    *parent = perun_add_file(tree, app, "")->first;
    struct perun_item *run = perun_add_node(tree, *parent, PERUN_RUN, id ? id : "0");
    if (id && strchr(id, 'T') && time_scan(id, &fields))
        perun_set_text(tree, run, "execution_dt", id);
    return run;
}

int perun_csv_read(struct perun_tree *tree, const char *path, struct perun_item **app,
                   struct error *err)
{
    struct reader reader = {tree, .err = err};
    int rc = table_read(path, &reader.table, err);
    if (rc < 0)
        return rc;
    reader.rows = calloc(reader.table.row_count + 1, sizeof *reader.rows);
    reader.values = calloc(reader.table.row_count + 1, sizeof *reader.values);
    rc = reader.rows && reader.values ? find_columns(&reader) : error_no_memory(err);
    if (rc == 0 && (rc = read_rows(&reader)) == 0) {
        qsort_r(reader.rows, reader.count, sizeof *reader.rows, compare_rows, &reader);
        struct perun_item *run = add_run(tree, path, app);
        rc = add_sensors(&reader, run);
        note_warnings(&reader, run);
        if (reader.is_ours)
            perun_set_text(tree, run, "jobwatt_version", "");
    }
    free(reader.rows);
    free(reader.values);
    text_list_clear(&reader.warnings);
    table_clear(&reader.table);
    return rc;
}
