/* A host's sensors: a series for each, and the metrics that follow from it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/perun/convert.h"
#include "cli/perun/sensors.h"

struct conversion {
    struct perun_tree *tree;
    struct perun_item *node;
    struct readings *readings;
    const struct host_result *host;
    const struct perun_settings *settings;
    struct course *course;
    size_t count;
    double runtime_s;
    struct perun_array times;
    double *series;            /* of the sensor in hand */
    double *parts_uj;          /* of all meters so far, whatever the filters say */
    union perun_value *values; /* on their way to the file */
    bool *gpu_done;            /* several ranks may each have recorded a card */
};

/* One of a source's channels, and the sensor that it makes. */
struct origin {
    const struct source_readings *source;
    size_t index;
    const struct channel *channel;
    const struct device *device;
    struct perun_sensor sensor;
};

static double step_s(const struct conversion *c, size_t i)
{
    return (double)(c->readings->grid_ns[i] - c->readings->grid_ns[i - 1]) / 1e9;
}

/* The first time has the rate of the interval after it, as in perun. */
static double rate_at(const struct conversion *c, size_t i)
{
    i += !i;
    return (c->series[i] - c->series[i - 1]) / step_s(c, i);
}

static void add_to_course(struct conversion *c, enum course_kind kind, double weight)
{
    double **sums = &c->course->sums[kind];
    if (!*sums && !(*sums = calloc(c->count, sizeof **sums)))
        c->tree->failure = -ENOMEM;
    for (size_t i = 0; *sums && i < c->count; i++)
        (*sums)[i] += weight * c->series[i];
}

static struct perun_item *add_values(struct conversion *c, struct perun_item *node,
                                     const char *name, struct perun_unit unit)
{
    struct perun_item *dataset =
        perun_add_dataset(c->tree, perun_group(node, "raw_data"), name, unit.type,
                          perun_store(c->tree, c->values, c->count));
    perun_describe(c->tree, dataset, unit);
    return dataset;
}

static struct perun_item *add_sensor(struct conversion *c, const struct origin *origin)
{
    struct perun_tree *tree = c->tree;
    const char *type = origin->sensor.device_type;
    struct perun_item *group = perun_group(perun_group(c->node, "nodes"), type);
    if (!group) {
        group = perun_add_node(tree, c->node, PERUN_DEVICES, type);
        perun_set_text(tree, group, "device_type", type);
    }
    struct perun_item *node = perun_add_node(tree, group, PERUN_SENSOR, origin->sensor.name);
    perun_set_text(tree, node, "device_type", type);
    perun_set_text(tree, node, "source", origin->source->catalog.source);
    if (origin->device->kind == DEVICE_GPU) {
        perun_set_text(tree, node, "uuid", origin->device->id);
        perun_set_text(tree, node, "name", origin->device->model);
    }
    struct perun_item *raw = perun_add(tree, node, PERUN_GROUP, "raw_data");
    perun_describe(tree, perun_add_dataset(tree, raw, "timesteps", PERUN_FLOAT32, c->times),
                   perun_seconds);
    perun_set_metric(tree, node, "RUNTIME", c->runtime_s);
    return node;
}

static bool is_wanted(const struct conversion *c, const struct origin *origin)
{
    return perun_settings_admit(c->settings, origin->sensor.backend, origin->sensor.name);
}

static void add_counter(struct conversion *c, struct perun_item *node, const struct origin *origin)
{
    bool as_read = origin->device->kind == DEVICE_CPU || origin->device->kind == DEVICE_DRAM;
    as_read &= origin->channel->scale_num == origin->channel->scale_den;
    uint64_t first = as_read ? readings_origin(origin->source, origin->index) : 0;
    uint64_t range = as_read ? origin->channel->range : 0;
    for (size_t i = 0; i < c->count; i++) {
        uint64_t uj = first + perun_from_double(PERUN_UINT64, c->series[i]).whole;
        c->values[i].whole = range ? uj % range : uj;
    }
    struct perun_item *counter =
        add_values(c, node, "alt_values", (struct perun_unit){"J", 1e-6, PERUN_UINT64});
    for (int i = 0; range && i < 2; i++)
        perun_set_value(c->tree, counter, i ? "fill" : "valid_max", PERUN_UINT64,
                        (union perun_value){range});
}

/* The series has the shape; the report has the amount, which may be a share of the meter's. */
static void fit_series(struct conversion *c, struct energy energy)
{
    double whole = c->series[c->count - 1];
    for (size_t i = 0; i < c->count; i++)
        c->series[i] =
            (double)energy.uj *
            (whole > 0 ? c->series[i] / whole : readings_seconds(c->readings, i) / c->runtime_s);
}

static void leave_rest(struct conversion *c)
{
    double highest = 0;
    for (size_t i = 0; i < c->count; i++) {
        figure_raise(&highest, c->series[i] - c->parts_uj[i]);
        c->series[i] = highest;
    }
}

static void add_meter(struct conversion *c, const struct origin *origin, struct energy energy)
{
    readings_add_amounts(c->readings, origin->source, origin->index, c->series);
    if (origin->device->kind == DEVICE_NODE)
        leave_rest(c);
    fit_series(c, energy);
    for (size_t i = 0; i < c->count; i++)
        c->parts_uj[i] += c->series[i];
    if (!is_wanted(c, origin))
        return;
    struct perun_item *node = add_sensor(c, origin);
    struct perun_unit unit = origin->device->kind == DEVICE_GPU ? origin->sensor.unit : perun_watts;
    perun_set_text(c->tree, node, "basis", basis_names[energy.basis]);
    for (size_t i = 0; i < c->count; i++)
        c->values[i] = perun_from_double(unit.type, rate_at(c, i) * 1e-6 / unit.magnitude);
    add_values(c, node, "values", unit);
    add_counter(c, node, origin);
    add_to_course(c, COURSE_ENERGY, 1e-6);
    for (int is_power = 0; is_power < 2; is_power++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%s", origin->sensor.metric, is_power ? "POWER" : "ENERGY");
        double value = energy_joules(energy) / (is_power ? c->runtime_s : 1);
        perun_set_metric(c->tree, node, strchr(name, '_') + 1, value);
        perun_set_metric(c->tree, node, name, value);
    }
}

static void add_level(struct conversion *c, const struct origin *origin)
{
    const struct perun_sensor *sensor = &origin->sensor;
    if (!readings_add_levels(c->readings, origin->source, origin->index, c->series))
        return;
    double area = 0, last = 0;
    for (size_t i = 0; i < c->count; i++) {
        double value = c->series[i] / sensor->per_unit;
        c->values[i] = perun_from_double(sensor->unit.type, value);
        area += i ? (last + value) / 2 * step_s(c, i) : 0;
        c->series[i] = area;
        last = value;
    }
    struct perun_item *node = add_sensor(c, origin);
    add_values(c, node, "values", sensor->unit);
    if (sensor->metric)
        perun_set_metric(c->tree, node, sensor->metric, area / c->runtime_s);
    if (origin->channel->metric == METRIC_MEM_USED)
        add_to_course(c, origin->device->kind == DEVICE_GPU ? COURSE_GPU_MEM : COURSE_DRAM_MEM, 1);
}

/*
 * The kernel shows CPU time in ticks, so an interval can get more than its length. Cutting that
 * off would lose it: it moves to the intervals before, and what they cannot hold to those after.
 */
static void spread_excess(struct conversion *c)
{
    for (size_t i = c->count - 1; i > 1; i--)
        figure_raise(&c->series[i - 1], c->series[i] - 1e9 * step_s(c, i));
    for (size_t i = 1; i < c->count; i++)
        c->series[i] = figure_clamp(c->series[i], 0, c->series[i - 1] + 1e9 * step_s(c, i));
}

static void add_core(struct conversion *c, const struct origin *origin)
{
    if (!readings_add_amounts(c->readings, origin->source, origin->index, c->series))
        return;
    add_to_course(c, COURSE_CPU_UTIL, 1e-7);
    c->course->cores++;
    spread_excess(c);
    for (size_t i = 0; i < c->count; i++)
        c->values[i] = perun_from_double(PERUN_FLOAT32, figure_clamp(rate_at(c, i) / 1e7, 0, 100));
    struct perun_item *node = add_sensor(c, origin);
    add_values(c, node, "values", perun_percent);
    perun_set_metric(c->tree, node, "CPU_UTIL",
                     figure_clamp(c->series[c->count - 1] / 1e7 / c->runtime_s, 0, 100));
}

/* Moves on to the next channel that makes a sensor. Start with a zeroed origin. */
static bool next_origin(const struct readings *readings, struct origin *origin)
{
    origin->index += origin->source != NULL;
    origin->source = origin->source ? origin->source : readings->sources;
    for (; origin->source < readings->sources + MAX_SOURCES; origin->source++, origin->index = 0) {
        const struct catalog *catalog = &origin->source->catalog;
        for (; origin->index < catalog->channel_count; origin->index++) {
            origin->channel = &catalog->channels[origin->index];
            origin->device = &catalog->devices[origin->channel->device];
            if (perun_sensor_of(catalog, origin->channel, &origin->sensor))
                return true;
        }
    }
    return false;
}

static void add_traffic(struct conversion *c, const struct origin *first)
{
    const struct perun_item *group =
        perun_group(perun_group(c->node, "nodes"), first->sensor.device_type);
    if (perun_group(perun_group(group, "nodes"), first->sensor.name))
        return;
    uint64_t start = 0;
    bool any = false;
    for (struct origin each = {0}; next_origin(c->readings, &each);) {
        if (strcmp(each.sensor.name, first->sensor.name) == 0 &&
            readings_add_amounts(c->readings, each.source, each.index, c->series)) {
            start += readings_origin(each.source, each.index);
            any = true;
        }
    }
    if (!any)
        return;
    for (size_t i = 0; i < c->count; i++)
        c->values[i].whole = start + perun_from_double(PERUN_UINT64, c->series[i]).whole;
    struct perun_item *node = add_sensor(c, first);
    add_values(c, node, "values", perun_bytes);
    perun_set_metric(c->tree, node, first->sensor.metric, c->series[c->count - 1]);
}

static const struct gpu_result *find_gpu(const struct host_result *host,
                                         const struct device *device)
{
    for (const struct gpu_result *gpu = host->gpus; gpu < host->gpus + host->gpu_count; gpu++) {
        const struct device *known = &gpu->device;
        if (known->kind == DEVICE_GPU && known->rank == device->rank &&
            (device->id[0]
                 ? strcmp(known->id, device->id) == 0 || strcmp(known->pci, device->id) == 0
                 : strcmp(known->name, device->name) == 0))
            return gpu;
    }
    return NULL;
}

static bool is_believed(const struct origin *origin, struct energy energy)
{
    return energy.basis ==
           (origin->channel->metric == METRIC_ENERGY ? BASIS_COUNTER : BASIS_INTEGRATED);
}

/* What the report counts from this channel; with no basis if it counts nothing. */
static struct energy counted_energy(const struct conversion *c, const struct origin *origin)
{
    const struct host_result *host = c->host;
    const struct device *device = origin->device;
    for (size_t i = 0; i < host->sensor_count; i++) {
        const struct sensor_result *sensor = &host->sensors[i];
        if (sensor->counted && sensor->kind == device->kind &&
            strcmp(sensor->name, device->name) == 0 &&
            strcmp(sensor->source, origin->source->catalog.source) == 0 &&
            is_believed(origin, sensor->energy))
            return device->kind == DEVICE_NODE ? host->usage.components[COMPONENT_OTHER]
                                               : sensor->energy;
    }
    return (struct energy){0};
}

static void add_gpu_channel(struct conversion *c, const struct origin *origin)
{
    const struct gpu_result *gpu = find_gpu(c->host, origin->device);
    bool is_meter = origin->sensor.form == SENSOR_METER;
    if (!gpu || (is_meter ? !is_believed(origin, gpu->energy) : !is_wanted(c, origin)))
        return;
    bool *done =
        &c->gpu_done[(size_t)(gpu - c->host->gpus) * METRIC_UNKNOWN + origin->channel->metric];
    if (*done)
        return;
    *done = true;
    if (is_meter)
        add_meter(c, origin, gpu->energy);
    else
        add_level(c, origin);
}

static void add_channel(struct conversion *c, const struct origin *origin)
{
    enum sensor_form form = origin->sensor.form;
    memset(c->series, 0, c->count * sizeof *c->series);
    if (origin->device->kind == DEVICE_GPU)
        add_gpu_channel(c, origin);
    else if (form == SENSOR_METER && counted_energy(c, origin).basis)
        add_meter(c, origin, counted_energy(c, origin));
    else if (form != SENSOR_METER && is_wanted(c, origin))
        (form == SENSOR_LEVEL  ? add_level
         : form == SENSOR_BUSY ? add_core
                               : add_traffic)(c, origin);
}

static void add_all(struct conversion *c)
{
    for (size_t i = 0; i < c->count; i++)
        c->values[i] = perun_from_double(PERUN_FLOAT32, readings_seconds(c->readings, i));
    c->times = perun_store(c->tree, c->values, c->count);
    for (struct origin origin = {0}; next_origin(c->readings, &origin);) {
        if (origin.device->kind != DEVICE_NODE)
            add_channel(c, &origin);
    }
    /* The rest comes last, and once, however many meters the node has. */
    for (struct origin origin = {0}; next_origin(c->readings, &origin);) {
        if (origin.device->kind == DEVICE_NODE && counted_energy(c, &origin).basis) {
            add_channel(c, &origin);
            break;
        }
    }
    PERUN_EACH_NODE (group, c->node)
        perun_summarise(c->tree, group);
}

void perun_convert_sensors(struct perun_tree *tree, struct perun_item *node,
                           struct readings *readings, const struct host_result *host,
                           const struct perun_settings *settings, struct course *course)
{
    struct conversion c = {tree,     node,   readings,        host,
                           settings, course, readings->count, host->usage.runtime_s};
    c.series = calloc(c.count, sizeof *c.series);
    c.parts_uj = calloc(c.count, sizeof *c.parts_uj);
    c.values = calloc(c.count, sizeof *c.values);
    c.gpu_done = calloc(host->gpu_count + 1, METRIC_UNKNOWN * sizeof *c.gpu_done);
    bool has_room = c.series && c.parts_uj && c.values && c.gpu_done;
    if (has_room && c.count > 1)
        add_all(&c);
    if (!has_room || readings->out_of_memory)
        tree->failure = -ENOMEM;
    perun_summarise(tree, node);
    perun_set_metric(tree, node, "RUNTIME", c.runtime_s);
    free(c.series);
    free(c.parts_uj);
    free(c.values);
    free(c.gpu_done);
}
