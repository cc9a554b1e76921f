#include "cli/perun/replay.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Sensors that share their times. perun gives a host's sensors all the same. */
struct track {
    struct catalog catalog;
    int64_t *times_ns;
    size_t count, next;
    struct reading **series; /* one for each channel */
    size_t series_count;
};

struct replay {
    const struct replay_host *host;
    struct track tracks[MAX_SOURCES];
    size_t track_count;
    struct error *err;
};

struct sensor {
    const struct perun_item *node, *times, *values;
    const char *type, *unit;
    enum device_kind kind;
    enum metric metric;
    double factor; /* from a stored value to our metric's unit */
};

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

/* False for a sensor that adds nothing to a report. */
static bool classify(struct sensor *sensor, bool is_ours)
{
    static const struct {
        const char *type, *unit, *in_name;
        enum device_kind kind;
        enum metric metric;
        double factor;
    } kinds[] = {
        {"cpu", "J", "", DEVICE_CPU, METRIC_ENERGY, 1e6},
        {"cpu", "W", "", DEVICE_CPU, METRIC_POWER, 1e6},
        {"ram", "J", "", DEVICE_DRAM, METRIC_ENERGY, 1e6},
        {"ram", "W", "", DEVICE_DRAM, METRIC_POWER, 1e6},
        {"gpu", "J", "", DEVICE_GPU, METRIC_ENERGY, 1e6},
        {"gpu", "W", "", DEVICE_GPU, METRIC_POWER, 1e6},
        {"other", "J", "", DEVICE_NODE, METRIC_ENERGY, 1e6},
        {"gpu", "B", "", DEVICE_GPU, METRIC_MEM_USED, 1},
        {"gpu", "%", "", DEVICE_GPU, METRIC_UTIL, 1},
        {"gpu", "Hz", "CLOCK_SM", DEVICE_GPU, METRIC_FREQUENCY, 1e-3},
        {"cpu", "%", "", DEVICE_SYSTEM, METRIC_CPU_BUSY, 1e4},
        {"ram", "B", "", DEVICE_SYSTEM, METRIC_MEM_USED, 1},
        {"disk", "B", "READ", DEVICE_SYSTEM, METRIC_READ_BYTES, 1},
        {"disk", "B", "WRITE", DEVICE_SYSTEM, METRIC_WRITE_BYTES, 1},
        {"net", "B", "READ", DEVICE_NIC, METRIC_RX_BYTES, 1},
        {"net", "B", "WRITE", DEVICE_NIC, METRIC_TX_BYTES, 1},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (!is(sensor->type, kinds[i].type) || !is(sensor->unit, kinds[i].unit) ||
            !strstr(sensor->node->name, kinds[i].in_name))
            continue;
        sensor->kind = kinds[i].kind;
        sensor->metric = kinds[i].metric;
        sensor->factor = kinds[i].factor * perun_number(sensor->values, "mag");
        /* perun's figures for all cores but one cover microseconds. */
        return is_ours || (sensor->metric != METRIC_CPU_BUSY && sensor->kind != DEVICE_NODE);
    }
    return false;
}

static int find_track(struct replay *replay, const struct sensor *sensor, struct track **result)
{
    size_t count = sensor->times->array.count;
    union perun_value *times = perun_fetch(replay->host->tree, sensor->times);
    int64_t *times_ns = times ? calloc(count + 1, sizeof *times_ns) : NULL;
    double magnitude = perun_number(sensor->times, "mag");
    int rc = times_ns ? 0 : error_no_memory(replay->err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        if (!replay_time(perun_to_double(sensor->times->type, times[i]) * magnitude, &times_ns[i]))
            rc = error_set(replay->err, -EINVAL, "%s has a time that is not a sane number",
                           sensor->node->name);
    }
    free(times);
    struct track *track = replay->tracks, *end = track + replay->track_count;
    while (
        rc == 0 && track < end &&
        (track->count != count || memcmp(track->times_ns, times_ns, count * sizeof *times_ns) != 0))
        track++;
    if (rc == 0 && track == replay->tracks + MAX_SOURCES)
        rc = error_set(replay->err, -E2BIG, "a host has more than %d sets of times", MAX_SOURCES);
    *result = track;
    if (rc < 0 || track < end) {
        free(times_ns);
        return rc;
    }
    *track = (struct track){{.source = "perun"}, times_ns, count};
    track->catalog.period_ns =
        count > 1 ? (times_ns[count - 1] - times_ns[0]) / (int64_t)(count - 1) : 0;
    if (track->catalog.period_ns < 1)
        track->catalog.period_ns = 1;
    replay->track_count++;
    return 0;
}

/* A GPU's sensors, such as CUDA:0_POWER and CUDA:0_MEM, are one device. */
static size_t find_device(struct catalog *catalog, const struct sensor *sensor)
{
    const char *name = sensor->node->name, *number = text_after(name, "CUDA:");
    char own[sizeof catalog->devices->id], id[sizeof own] = "";
    if (sensor->kind == DEVICE_GPU) {
        snprintf(own, sizeof own, "%.*s", (int)strcspn(name, "_"), name);
        TEXT_COPY(id, perun_text(sensor->node, "uuid", "")[0] ? perun_text(sensor->node, "uuid", "")
                                                              : own);
        if (number)
            snprintf(own, sizeof own, "gpu%.*s", (int)strcspn(number, "_"), number);
    } else {
        TEXT_COPY(own, sensor->kind < METERED_KINDS ? name : sensor->type);
    }
    for (size_t i = 0; i < catalog->device_count; i++) {
        const struct device *device = &catalog->devices[i];
        if (device->kind == sensor->kind &&
            (id[0] ? is(device->id, id) : sensor->kind >= METERED_KINDS && is(device->name, own)))
            return i;
    }
    struct device *device = catalog_add_device(catalog, sensor->kind, own);
    TEXT_COPY(device->id, id);
    if (sensor->kind == DEVICE_GPU)
        TEXT_COPY(device->model, perun_text(sensor->node, "name", ""));
    return catalog->device_count - 1;
}

static struct reading *find_series(struct track *track, const struct sensor *sensor,
                                   enum metric metric)
{
    struct catalog *catalog = &track->catalog;
    size_t device = find_device(catalog, sensor);
    for (size_t i = 0; i < track->series_count; i++) {
        if (catalog->channels[i].device == device && catalog->channels[i].metric == metric)
            return track->series[i];
    }
    /* A channel gets the limits of the device that was added last. */
    size_t device_count = catalog->device_count;
    if (catalog->out_of_memory)
        return NULL;
    catalog->device_count = device + 1;
    struct channel *channel = catalog_add_channel(catalog, metric, 1);
    catalog->device_count = device_count;
    double range = perun_number(sensor->values, "valid_max") * sensor->factor;
    if (metric == METRIC_ENERGY && range > 0 && range < 0x1p62)
        channel->range = (uint64_t)(range + 0.5);
    struct reading **slot =
        catalog->out_of_memory ? NULL : ARRAY_ADD(track->series, track->series_count);
    return slot ? *slot = calloc(track->count + 1, sizeof **slot) : NULL;
}

static struct reading reading_of(const struct sensor *sensor, union perun_value value, bool is_ours)
{
    enum perun_type type = sensor->values->type;
    double number = perun_to_double(type, value);
    bool is_meter = sensor->metric == METRIC_ENERGY || sensor->metric == METRIC_POWER;
    /* perun stores a failed read as 0. */
    bool valid =
        number >= 0 && number * sensor->factor < 0x1p64 && (is_ours || number > 0 || !is_meter);
    if (!perun_is_real(type) && fabs(sensor->factor - 1) < 1e-9)
        return (struct reading){value.whole, valid};
    return (struct reading){perun_from_double(PERUN_UINT64, number * sensor->factor).whole, valid};
}

/* A core's percentage of each interval adds to the node's CPU time. */
static bool add_core(struct track *track, const struct sensor *sensor,
                     const union perun_value *values, struct reading *busy)
{
    struct reading *total = find_series(track, sensor, METRIC_CPU_TOTAL);
    double busy_ns = 0;
    for (size_t i = 0; total && i < track->count; i++) {
        if (i)
            busy_ns += (double)reading_of(sensor, values[i], true).raw * 1e-6 *
                       (double)(track->times_ns[i] - track->times_ns[i - 1]);
        busy[i] =
            (struct reading){busy[i].raw + perun_from_double(PERUN_UINT64, busy_ns).whole, true};
        total[i] = (struct reading){
            total[i].raw + (uint64_t)(track->times_ns[i] - track->times_ns[0]), true};
    }
    return total != NULL;
}

static int add_series(struct replay *replay, const struct sensor *sensor)
{
    struct track *track;
    if (sensor->times->array.count != sensor->values->array.count || !(sensor->factor > 0))
        return error_set(replay->err, -EINVAL,
                         "%s has no magnitude, or not as many values as times", sensor->node->name);
    int rc = find_track(replay, sensor, &track);
    if (rc < 0)
        return rc;
    struct reading *series = find_series(track, sensor, sensor->metric);
    union perun_value *values = series ? perun_fetch(replay->host->tree, sensor->values) : NULL;
    bool is_core = sensor->metric == METRIC_CPU_BUSY;
    for (size_t i = 0; values && !is_core && i < track->count; i++)
        series[i] = reading_of(sensor, values[i], replay->host->is_ours);
    if (!values || (is_core && !add_core(track, sensor, values, series)))
        rc = error_no_memory(replay->err);
    free(values);
    return rc;
}

/* Early releases left the readings out of JSON. Their own total then stands as one even power. */
static const struct perun_item *make_up_raw_data(struct perun_tree *tree,
                                                 const struct perun_item *node)
{
    double seconds = perun_metric(node, "RUNTIME"), watts = perun_metric(node, "ENERGY") / seconds;
    if (!isfinite(watts))
        return NULL;
    union perun_value numbers[] = {
        {.real = 0}, {.real = seconds}, {.real = watts}, {.real = watts}};
    struct perun_item *raw = perun_add(tree, NULL, PERUN_GROUP, "raw_data");
    for (size_t i = 0; i < 2; i++)
        perun_describe(tree,
                       perun_add_dataset(tree, raw, i ? "values" : "timesteps", PERUN_FLOAT64,
                                         perun_store(tree, numbers + 2 * i, 2)),
                       i ? perun_watts : perun_seconds);
    return raw;
}

static int add_sensor(struct replay *replay, const struct perun_item *node)
{
    const struct perun_item *raw = perun_group(node, "raw_data");
    bool is_made_up = !raw && (raw = make_up_raw_data(replay->host->tree, node));
    struct sensor sensor = {node, perun_find(raw, PERUN_DATASET, "timesteps"),
                            perun_find(raw, PERUN_DATASET, "alt_values"),
                            perun_text(node, "device_type", "")};
    if (!sensor.values)
        sensor.values = perun_find(raw, PERUN_DATASET, "values");
    sensor.unit = perun_text(sensor.values, "unit", "");
    if (!sensor.times || !sensor.values)
        return raw ? error_set(replay->err, -EINVAL, "%s lacks its times or values", node->name)
                   : 0;
    bool counts = classify(&sensor, replay->host->is_ours);
    struct track *track;
    int rc = counts ? add_series(replay, &sensor) : find_track(replay, &sensor, &track);
    struct text_list *warnings = &replay->tracks[0].catalog.warnings;
    if (rc == 0 && is_made_up)
        text_list_addf(warnings, "The file has no readings, so perun's own totals are used.");
    if (rc == 0 && !counts && (is(sensor.unit, "J") || is(sensor.unit, "W")))
        text_list_addf(warnings, "%s is no CPU, memory or GPU, so it is not counted.", node->name);
    return rc;
}

/* Our files hold what the node's meter saw beyond its parts; the analysis wants the whole. */
static void restore_node_meter(struct track *track)
{
    const struct catalog *catalog = &track->catalog;
    struct reading *node = NULL;
    for (size_t i = 0; i < track->series_count; i++) {
        if (catalog->devices[catalog->channels[i].device].kind == DEVICE_NODE)
            node = track->series[i];
    }
    for (size_t i = 0; node && i < track->series_count; i++) {
        const struct reading *part = track->series[i];
        uint64_t sum = 0;
        if (part == node || catalog->channels[i].metric != METRIC_ENERGY)
            continue;
        for (size_t k = 1; k < track->count; k++) {
            sum += part[k].raw - part[k - 1].raw +
                   (part[k].raw < part[k - 1].raw ? catalog->channels[i].range : 0);
            node[k].raw += sum;
        }
    }
}

static struct track *earliest(struct replay *replay)
{
    struct track *best = NULL;
    for (struct track *track = replay->tracks; track < replay->tracks + replay->track_count;
         track++) {
        if (track->next < track->count &&
            (!best || track->times_ns[track->next] < best->times_ns[best->next]))
            best = track;
    }
    return best;
}

static int play(struct replay *replay, const struct sink *sink, int64_t *end_ns)
{
    size_t widest = 0;
    for (size_t i = 0; i < replay->track_count; i++) {
        restore_node_meter(&replay->tracks[i]);
        sink->source(sink->self, (unsigned)i, &replay->tracks[i].catalog);
        widest = replay->tracks[i].series_count > widest ? replay->tracks[i].series_count : widest;
    }
    struct reading *row = calloc(widest + 1, sizeof *row);
    if (!row)
        return error_no_memory(replay->err);
    *end_ns = REPLAY_START_NS;
    sink->start(sink->self, *end_ns);
    for (struct track *track; (track = earliest(replay)); track->next++) {
        /* perun's clock is the wall's, which can step back. */
        if (track->times_ns[track->next] > *end_ns)
            *end_ns = track->times_ns[track->next];
        for (size_t i = 0; i < track->series_count; i++)
            row[i] = track->series[i][track->next];
        if (track->series_count)
            sink->samples(sink->self, *end_ns,
                          &(struct sample){(unsigned)(track - replay->tracks), row}, 1);
    }
    free(row);
    return 0;
}

int perun_replay_sensors(const struct replay_host *host, const struct sink *sink, int64_t *end_ns,
                         struct error *err)
{
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return error_no_memory(err);
    replay->host = host;
    replay->err = err;
    int rc = 0;
    PERUN_EACH_NODE (group, host->host) {
        PERUN_EACH_NODE (sensor, group)
            rc = rc < 0 ? rc : add_sensor(replay, sensor);
    }
    rc = rc < 0 ? rc : play(replay, sink, end_ns);
    if (rc == 0 && !replay->track_count)
        replay_time(perun_metric(host->host, "RUNTIME"), end_ns);
    for (struct track *track = replay->tracks; track < replay->tracks + replay->track_count;
         track++) {
        for (size_t i = 0; i < track->series_count; i++)
            free(track->series[i]);
        free(track->series);
        free(track->times_ns);
        catalog_clear(&track->catalog);
    }
    free(replay);
    return rc;
}
