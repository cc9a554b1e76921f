#include "cli/series.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/host.h"
#include "base/clock.h"
#include "base/csv_cell.h"
#include "channel/delta.h"
#include "cli/options.h"
#include "report/columns.h"

/* The last valid reading of a channel, and what the report makes of its device. */
struct track {
    struct counter counter;
    bool has_last;
    int64_t last_ns;
    double last_value;
    bool is_meter; /* of a device's counter and its power readings, the one that is believed */
    double share;  /* how much of it is in the job's total */
};

struct feed {
    struct catalog catalog;
    struct track *tracks;
};

struct pass {
    struct series *series;
    struct run_info info;
    struct host_result result;
    struct feed feeds[MAX_SOURCES];
    bool started, out_of_memory;
    int64_t start_ns;
    char when[2 * UNITS_TEXT]; /* the first two cells of the rows being written */
};

struct row {
    const struct feed *feed;
    const struct device *device;
    double interval_s;
    bool counted;
};

static void put_row(const struct pass *pass, const struct row *row, const char *metric,
                    double value, const char *unit)
{
    FILE *out = pass->series->out;
    fprintf(out, "%s,%u", pass->when, pass->info.round);
    csv_cell_append(out, pass->info.host.name);
    csv_cell_append(out, row->feed->catalog.source);
    csv_cell_append(out, row->device->name);
    csv_cell_append(out, device_kind_names[row->device->kind]);
    fprintf(out, ",%s,", metric);
    if (isfinite(value))
        fprintf(out, "%.15g", value);
    fprintf(out, ",%s,", unit);
    if (isfinite(row->interval_s))
        fprintf(out, "%.9f", row->interval_s);
    fputs_unlocked(row->counted ? ",true" : ",false", out);
    csv_cell_append(out, row->device->id);
    putc_unlocked('\n', out);
}

static void put_energy(const struct pass *pass, struct row row, const struct track *track,
                       double joules)
{
    row.counted = track->share > 0;
    joules *= row.counted ? track->share : 1;
    put_row(pass, &row, "energy", joules, "J");
    put_row(pass, &row, "power", row.interval_s > 0 ? joules / row.interval_s : NAN, "W");
}

/* In the units that people plot. */
static void put_plain(const struct pass *pass, const struct row *row, enum metric metric,
                      double value)
{
    const char *name = metric_infos[metric].name;
    if (metric == METRIC_ENERGY)
        put_row(pass, row, "energy_reading", value / 1e6, "J");
    else if (metric == METRIC_POWER)
        put_row(pass, row, "power_reading", value / 1e6, "W");
    else if (metric == METRIC_TEMPERATURE)
        put_row(pass, row, name, value / 1e3, "degC");
    else if (metric == METRIC_FREQUENCY)
        put_row(pass, row, name, value / 1e3, "MHz");
    else if (metric == METRIC_CPU_BUSY || metric == METRIC_CPU_TOTAL)
        put_row(pass, row, name, value / 1e9, "s");
    else
        put_row(pass, row, name, value, metric_infos[metric].unit);
}

/* A counter's amount since its last valid reading, or a gauge's value. NAN for a gap. */
static double take(struct track *track, const struct channel *channel, int64_t time_ns,
                   struct reading reading)
{
    uint64_t amount;
    if (!reading.valid)
        return NAN;
    if (channel->kind == CHANNEL_COUNTER)
        return counter_delta(&track->counter, channel, time_ns, reading.raw, &amount) == DELTA_OK
                   ? (double)amount
                   : NAN;
    double value =
        channel->metric == METRIC_TEMPERATURE ? (double)(int64_t)reading.raw : (double)reading.raw;
    value = value * (double)channel->scale_num / (double)channel->scale_den;
    return channel->max_power_w && value > (double)channel->max_power_w * 1e6 ? NAN : value;
}

static void follow(const struct pass *pass, const struct feed *feed, size_t index, int64_t time_ns,
                   struct reading reading)
{
    const struct channel *channel = &feed->catalog.channels[index];
    struct track *track = &feed->tracks[index];
    bool is_counter = channel->kind == CHANNEL_COUNTER;
    if (channel->metric == METRIC_UNKNOWN || (track->has_last && time_ns < track->last_ns))
        return;
    double value = take(track, channel, time_ns, reading);
    bool is_read = is_counter ? reading.valid : !isnan(value);
    struct row row = {feed, &feed->catalog.devices[channel->device],
                      track->has_last && is_read ? clock_seconds(time_ns - track->last_ns) : NAN};
    if (pass->started && track->is_meter) {
        double uj = is_counter ? value : (track->last_value + value) / 2 * row.interval_s;
        put_energy(pass, row, track, uj / 1e6);
    }
    if (channel->kind == CHANNEL_GAUGE)
        row.interval_s = NAN;
    if (pass->started && !(track->is_meter && is_counter))
        put_plain(pass, &row, channel->metric, value);
    if (is_read) {
        track->has_last = true;
        track->last_ns = time_ns;
        track->last_value = value;
    }
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct pass *pass = self;
    char time[UNITS_TEXT];
    if (ferror(pass->series->out))
        return;
    uint64_t unix_ns =
        (uint64_t)time_ns - (uint64_t)pass->info.anchor_ns + (uint64_t)pass->info.anchor_unix_ns;
    snprintf(pass->when, sizeof pass->when, "%s,%.6f", time_for_programs(time, (int64_t)unix_ns),
             clock_seconds(time_ns - pass->start_ns));
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const struct feed *feed = &pass->feeds[sample->source];
        for (size_t i = 0; feed->tracks && i < feed->catalog.channel_count; i++)
            follow(pass, feed, i, time_ns, sample->readings[i]);
    }
}

static void choose_meter(struct pass *pass, struct feed *feed, size_t index)
{
    const struct channel *channel = &feed->catalog.channels[index];
    const struct device *device = &feed->catalog.devices[channel->device];
    struct track *track = &feed->tracks[index];
    if (channel->metric != METRIC_ENERGY && channel->metric != METRIC_POWER)
        return;
    /* The analysis lists no sensor for a core. */
    track->is_meter = device->kind == DEVICE_CORE;
    for (size_t i = 0; i < pass->result.sensor_count; i++) {
        const struct sensor_result *sensor = &pass->result.sensors[i];
        if (sensor->kind != device->kind || strcmp(sensor->name, device->name) != 0 ||
            strcmp(sensor->source, feed->catalog.source) != 0 ||
            sensor->energy.basis !=
                (channel->metric == METRIC_ENERGY ? BASIS_COUNTER : BASIS_INTEGRATED))
            continue;
        track->is_meter = true;
        /* A whole-node meter holds the others. */
        if (sensor->counted && device->kind != DEVICE_NODE)
            track->share = claims_take_share(&pass->series->claims, &pass->info, &feed->catalog,
                                             channel->device);
        return;
    }
}

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct pass *pass = self;
    struct feed *feed = &pass->feeds[source];
    if (feed->tracks || pass->out_of_memory)
        return;
    if (catalog_copy(&feed->catalog, catalog) < 0 ||
        !(feed->tracks = calloc(catalog->channel_count + 1, sizeof *feed->tracks))) {
        pass->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < catalog->channel_count; i++)
        choose_meter(pass, feed, i);
}

static void on_start(void *self, int64_t time_ns)
{
    struct pass *pass = self;
    pass->start_ns = pass->started ? pass->start_ns : time_ns;
    pass->started = true;
}

static int analyse(struct pass *pass, struct recording_reader *reader,
                   struct recording_outcome *outcome, struct error *err)
{
    struct reckoning reckoning;
    int rc = reckoning_from_recording(&pass->info, NULL, &reckoning, err);
    if (rc < 0)
        return rc;
    struct host_analysis *analysis = host_analysis_create(&pass->info.host, &reckoning.analysis);
    if (!analysis)
        return error_no_memory(err);
    struct sink sink = host_analysis_sink(analysis);
    sink.region_name = NULL;
    sink.marks = NULL;
    sink.marks_lost = NULL;
    rc = recording_reader_replay(reader, &sink, outcome, err);
    if (rc == 0 && host_analysis_finish(analysis, &pass->result) < 0)
        rc = error_no_memory(err);
    host_analysis_destroy(analysis);
    return rc;
}

static int write_rows(struct pass *pass, struct recording_reader *reader,
                      struct recording_outcome *outcome, struct error *err)
{
    struct series *series = pass->series;
    if (!series->has_heading)
        fputs("time,elapsed_s,round,host,source,device,kind,metric,value,unit,interval_s,"
              "counted,uuid\n",
              series->out);
    series->has_heading = true;
    struct sink sink = {pass, on_source, on_samples, on_start, sink_ignore_time};
    int rc = recording_reader_replay(reader, &sink, outcome, err);
    return pass->out_of_memory || series->claims.out_of_memory ? error_no_memory(err) : rc;
}

int series_add(struct series *series, const struct listed_recording *listed,
               struct recording_outcome *outcome, struct error *err)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass)
        return error_no_memory(err);
    pass->series = series;
    struct opened_recording opened;
    int rc = 0;
    /* Which meters count is known only at the end of a recording, so it is read twice. */
    for (int again = 0; again < 2 && rc == 0 && (rc = listed_open(listed, &opened, err)) == 0;
         again++) {
        pass->info = opened.info;
        if ((rc = (again ? write_rows : analyse)(pass, opened.reader, outcome, err)) < 0)
            error_format(err, "%s: %s", listed->path, err->text);
        listed_close(&opened);
    }
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        catalog_clear(&pass->feeds[i].catalog);
        free(pass->feeds[i].tracks);
    }
    host_result_clear(&pass->result);
    free(pass);
    return rc;
}
