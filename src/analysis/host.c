#include "analysis/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/advice/observe.h"
#include "analysis/chart/sketch.h"
#include "analysis/inventory.h"
#include "analysis/net/traffic.h"
#include "analysis/regions/calls.h"
#include "base/array.h"
#include "base/clock.h"

/*
 * The first and last readings are taken just outside the run. So close to it, they count as taken
 * at its ends: a counter's energy is then the plain difference of the two.
 */
#define SNAP_NS (5 * NS_PER_MS)
/* Traffic is not steady: cutting a late reading short by time would lose the job's last burst. */
#define NIC_SNAP_NS (500 * NS_PER_MS)

#define HOLE_PERIODS 10
#define LONGEST_PERIOD_NS (INT64_MAX / 4 / HOLE_PERIODS)
#define SHORTEST_HOLE_NS (5 * NS_PER_S)

struct feed {
    struct catalog catalog;
    struct tally *tallies;
    struct reading *early; /* the last readings before the start */
    bool has_early;
    int64_t last_ns, snap_ns;
};

struct host_analysis {
    struct host_info host;
    struct analysis_options options;
    struct window window;
    bool started, stopped, out_of_memory;
    int64_t end_ns;
    struct feed *feeds[MAX_SOURCES];
    struct calls calls;
    struct sketchbook sketches;
    bool rewound;
};

static bool needs_timeline(const struct device *device, enum metric metric)
{
    if (device->kind == DEVICE_CPU || device->kind == DEVICE_DRAM)
        return metric == METRIC_ENERGY || metric == METRIC_POWER;
    return (device->kind == DEVICE_SYSTEM || device->kind == DEVICE_JOB) &&
           (metric == METRIC_CPU_BUSY || metric == METRIC_CPU_TOTAL || metric == METRIC_MEM_USED);
}

static enum tracing tracing_for(const struct device *device, enum metric metric)
{
    bool is_gpu = device->kind == DEVICE_GPU || device->kind == DEVICE_GPU_PART;
    if (is_gpu &&
        (metric == METRIC_MEM_USED || metric == METRIC_MEM_PEAK || metric == METRIC_JOB_MEM_PEAK))
        return TRACING_LEVEL;
    if (traffic_kind_of(metric) != REGION_TRAFFICS)
        return TRACING_AMOUNT;
    bool is_meter =
        device->kind < METERED_KINDS && (metric == METRIC_ENERGY || metric == METRIC_POWER);
    return is_meter || needs_timeline(device, metric) ? TRACING_AMOUNT : TRACING_NONE;
}

static bool needs_sketch(enum detail detail, const struct device *device, enum metric metric)
{
    if (metric == METRIC_ENERGY || metric == METRIC_POWER)
        return detail && device->kind < METERED_KINDS;
    if (metric == METRIC_TX_BYTES || metric == METRIC_RX_BYTES)
        return detail == DETAIL_FULL;
    if (device->kind != DEVICE_GPU && device->kind != DEVICE_GPU_PART)
        return detail && needs_timeline(device, metric);
    return detail == DETAIL_FULL && (metric == METRIC_UTIL || metric == METRIC_TEMPERATURE ||
                                     metric == METRIC_MEM_USED || metric == METRIC_MEM_PEAK);
}

static void start_tracing(struct host_analysis *analysis, struct feed *feed, struct tally *tally)
{
    const struct device *device = &feed->catalog.devices[tally->channel.device];
    enum tracing tracing = tracing_for(device, tally->channel.metric);
    if (analysis->rewound || analysis->options.traced)
        tally->tracing = tracing;
    /* Most of a NIC's counters stand still. */
    tally->trace.skips_zeros =
        device->kind == DEVICE_NIC && tally->channel.metric > METRIC_RX_BYTES;
    if (!needs_sketch(analysis->options.detail, device, tally->channel.metric))
        return;
    tally->trace.only_sketched = !tally->tracing;
    tally->tracing = tracing ? tracing : TRACING_AMOUNT;
    analysis->sketches.bin_count = profile_bin_count(&analysis->options);
    analysis->sketches.finds_peaks = analysis->options.detail == DETAIL_FULL;
    sketchbook_follow(&analysis->sketches, tally, &feed->catalog);
}

static void free_feed(struct feed *feed)
{
    if (!feed)
        return;
    for (size_t i = 0; feed->tallies && i < feed->catalog.channel_count; i++) {
        timeline_clear(&feed->tallies[i].timeline);
        trace_clear(&feed->tallies[i].trace);
    }
    catalog_clear(&feed->catalog);
    free(feed->tallies);
    free(feed->early);
    free(feed);
}

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct host_analysis *analysis = self;
    if (analysis->feeds[source])
        return;
    struct feed *feed = calloc(1, sizeof *feed);
    if (!feed || catalog_copy(&feed->catalog, catalog) < 0 ||
        !(feed->tallies = calloc(catalog->channel_count + 1, sizeof *feed->tallies)) ||
        !(feed->early = calloc(catalog->channel_count + 1, sizeof *feed->early))) {
        free_feed(feed);
        analysis->out_of_memory = true;
        return;
    }
    /* A log's period may be centuries. */
    int64_t hole_ns = HOLE_PERIODS * (catalog->period_ns < LONGEST_PERIOD_NS ? catalog->period_ns
                                                                             : LONGEST_PERIOD_NS);
    for (size_t i = 0; i < catalog->channel_count; i++) {
        const struct channel *channel = &catalog->channels[i];
        const struct device *device = &catalog->devices[channel->device];
        feed->tallies[i] = (struct tally){
            .channel = *channel,
            .hole_ns = hole_ns > SHORTEST_HOLE_NS ? hole_ns : SHORTEST_HOLE_NS,
            .edge_slack_ns = analysis->options.staggered ? catalog->period_ns : 0,
            .keeps_timeline =
                needs_timeline(device, channel->metric) ||
                observe_needs_timeline(device, channel->metric) ||
                (channel->metric >= METRIC_PROFILED && channel->metric < METRIC_GPU_PROFILING &&
                 profiling_is_charted(&analysis->options)),
        };
        tally_suit_device(&feed->tallies[i], catalog);
        start_tracing(analysis, feed, &feed->tallies[i]);
    }
    feed->last_ns = INT64_MIN;
    /* The command uses nothing outside its run, however late it is asked. */
    bool is_job = catalog->device_count && catalog->devices[0].kind == DEVICE_JOB;
    bool is_nic = catalog->device_count && catalog->devices[0].kind == DEVICE_NIC;
    feed->snap_ns = is_job ? INT64_MAX : is_nic ? NIC_SNAP_NS : SNAP_NS;
    analysis->feeds[source] = feed;
}

static void take(struct host_analysis *analysis, struct feed *feed, int64_t time_ns,
                 const struct reading *readings)
{
    int64_t start_ns = analysis->window.start_ns;
    if (time_ns < start_ns && start_ns - time_ns <= feed->snap_ns)
        time_ns = start_ns;
    if (time_ns > analysis->end_ns && !analysis->stopped)
        analysis->end_ns = time_ns;
    else if (time_ns > analysis->end_ns && time_ns - analysis->end_ns <= feed->snap_ns)
        time_ns = analysis->end_ns;
    if (time_ns < feed->last_ns)
        return;
    feed->last_ns = time_ns;
    tally_add_each(feed->tallies, feed->catalog.channel_count, &analysis->window, time_ns,
                   readings);
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct host_analysis *analysis = self;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct feed *feed = analysis->feeds[sample->source];
        if (feed && analysis->started) {
            take(analysis, feed, time_ns, sample->readings);
        } else if (feed) {
            memcpy(feed->early, sample->readings,
                   feed->catalog.channel_count * sizeof *feed->early);
            feed->has_early = true;
            feed->last_ns = time_ns;
        }
    }
}

static void on_start(void *self, int64_t time_ns)
{
    struct host_analysis *analysis = self;
    if (analysis->started || analysis->stopped)
        return;
    analysis->started = true;
    analysis->end_ns = time_ns;
    analysis->window = (struct window){
        .start_ns = time_ns,
        .from_ns = analysis->options.from_ns > time_ns ? analysis->options.from_ns : time_ns,
        .to_ns = analysis->options.to_ns,
    };
    analysis->sketches.from_ns = analysis->window.from_ns;
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        struct feed *feed = analysis->feeds[i];
        if (feed && feed->has_early)
            take(analysis, feed, feed->last_ns, feed->early);
    }
}

static void end_window(struct host_analysis *analysis)
{
    if (analysis->end_ns < analysis->window.to_ns)
        analysis->window.to_ns = analysis->end_ns;
}

static void on_stop(void *self, int64_t time_ns)
{
    struct host_analysis *analysis = self;
    analysis->stopped = true;
    /* A tick can slip in between the command's end and this record of it. */
    analysis->end_ns = time_ns > analysis->end_ns ? time_ns : analysis->end_ns;
    end_window(analysis);
}

static void on_region_name(void *self, uint32_t name, const char *text)
{
    calls_name(&((struct host_analysis *)self)->calls, name, text);
}

static void on_marks(void *self, const struct mark *marks, size_t count)
{
    calls_add(&((struct host_analysis *)self)->calls, marks, count);
}

static void on_marks_lost(void *self, uint64_t count, const char *reason)
{
    calls_lose(&((struct host_analysis *)self)->calls, count, reason);
}

struct sink host_analysis_sink(struct host_analysis *analysis)
{
    if (analysis->rewound)
        return (struct sink){analysis, on_source, on_samples, on_start, on_stop};
    return (struct sink){analysis, on_source,      on_samples, on_start,
                         on_stop,  on_region_name, on_marks,   on_marks_lost};
}

bool host_analysis_rewind(struct host_analysis *analysis)
{
    if (analysis->rewound || analysis->options.traced || !analysis->calls.track_count)
        return false;
    for (size_t i = 0; i < MAX_SOURCES; i++)
        free_feed(analysis->feeds[i]);
    sketchbook_clear(&analysis->sketches);
    *analysis = (struct host_analysis){.host = analysis->host,
                                       .options = analysis->options,
                                       .calls = analysis->calls,
                                       .rewound = true};
    return true;
}

struct host_analysis *host_analysis_create(const struct host_info *host,
                                           const struct analysis_options *options)
{
    struct host_analysis *analysis = calloc(1, sizeof *analysis);
    if (analysis) {
        analysis->host = *host;
        analysis->options = *options;
    }
    return analysis;
}

void host_analysis_destroy(struct host_analysis *analysis)
{
    if (!analysis)
        return;
    for (size_t i = 0; i < MAX_SOURCES; i++)
        free_feed(analysis->feeds[i]);
    sketchbook_clear(&analysis->sketches);
    calls_clear(&analysis->calls);
    free(analysis);
}

bool host_analysis_span(const struct host_analysis *analysis, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = analysis->window.start_ns;
    *end_ns = analysis->end_ns;
    return analysis->started;
}

static int add_feed(struct host_analysis *analysis, struct feed *feed, struct inventory *inventory)
{
    const struct catalog *catalog = &feed->catalog;
    inventory->catalogs[inventory->catalog_count++] = catalog;
    size_t first = inventory->unit_count;
    for (size_t i = 0; i < catalog->device_count; i++) {
        struct unit *unit = ARRAY_ADD(inventory->units, inventory->unit_count);
        if (!unit)
            return -ENOMEM;
        *unit = (struct unit){.device = catalog->devices[i], .catalog = catalog};
        unit->device.parent += first;
        inventory->end = unit + 1;
    }
    for (size_t i = 0; inventory->units && i < catalog->channel_count; i++) {
        struct tally *tally = &feed->tallies[i];
        /* A recording that was cut short ends at one source's last tick, not at every source's. */
        if (!analysis->stopped)
            tally->edge_slack_ns = catalog->period_ns + SNAP_NS;
        tally_finish(tally, &analysis->window, analysis->end_ns);
        if (tally->timeline.out_of_memory || tally->trace.out_of_memory)
            return -ENOMEM;
        inventory->units[first + tally->channel.device].tallies[tally->channel.metric] = tally;
    }
    return 0;
}

int host_analysis_finish(struct host_analysis *analysis, struct host_result *result)
{
    *result = (struct host_result){.info = analysis->host, .usage = usage_unknown};
    end_window(analysis);
    const struct window *window = &analysis->window;
    struct inventory inventory = {.options = &analysis->options,
                                  .from_ns = window->from_ns,
                                  .sketches = &analysis->sketches,
                                  .unfinished = !analysis->stopped,
                                  .traced = analysis->rewound || analysis->options.traced};
    if (analysis->started && window->to_ns > window->from_ns)
        inventory.runtime_ns = window->to_ns - window->from_ns;
    result->usage.runtime_s = clock_seconds(inventory.runtime_ns);
    result->from_unix_ns = window->from_ns + analysis->options.unix_offset_ns;

    int rc = analysis->out_of_memory ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < MAX_SOURCES; i++)
        rc = analysis->feeds[i] ? add_feed(analysis, analysis->feeds[i], &inventory) : 0;
    if (rc == 0 && analysis->options.detail) {
        analysis->sketches.bin_count = profile_bin_count(&analysis->options);
        rc = sketchbook_finish(&analysis->sketches, inventory.runtime_ns);
    }
    if (rc == 0)
        rc = inventory_describe(&inventory, &analysis->calls, result);
    free(inventory.units);
    return rc;
}
