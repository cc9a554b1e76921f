#include "cli/perun/readings.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/load/relay.h"

#define INVALID UINT64_MAX
/* As in the analysis, a reading this close outside the run counts as taken at its end. */
#define EDGE_NS (5 * NS_PER_MS)

static void on_source(void *self, unsigned number, const struct catalog *catalog)
{
    struct readings *readings = self;
    struct source_readings *source = &readings->sources[number];
    if (!source->catalog.source[0] && catalog_copy(&source->catalog, catalog) < 0)
        readings->out_of_memory = true;
}

static bool make_room(struct source_readings *source)
{
    if (source->count < source->capacity)
        return true;
    size_t capacity = source->capacity ? 2 * source->capacity : 64;
    int64_t *times = reallocarray(source->times_ns, capacity, sizeof *times);
    source->times_ns = times ? times : source->times_ns;
    uint64_t *raws =
        reallocarray(source->raws, capacity, (source->catalog.channel_count + 1) * sizeof *raws);
    source->raws = raws ? raws : source->raws;
    source->capacity = times && raws ? capacity : source->capacity;
    return times && raws;
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct readings *readings = self;
    const struct window *window = &readings->window;
    if (time_ns < window->from_ns && window->from_ns - time_ns <= EDGE_NS)
        time_ns = window->from_ns;
    if (time_ns > window->to_ns && time_ns - window->to_ns <= EDGE_NS)
        time_ns = window->to_ns;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct source_readings *source = &readings->sources[sample->source];
        size_t channels = source->catalog.channel_count;
        if (source->count && time_ns < source->times_ns[source->count - 1])
            continue;
        if (readings->out_of_memory || !make_room(source)) {
            readings->out_of_memory = true;
            return;
        }
        uint64_t *row = source->raws + source->count * channels;
        for (size_t i = 0; i < channels; i++)
            row[i] = sample->readings[i].valid ? sample->readings[i].raw : INVALID;
        source->times_ns[source->count++] = time_ns;
    }
}

static void on_start(void *self, int64_t time_ns)
{
    ((struct readings *)self)->window.start_ns = time_ns;
}

static void on_region_name(void *self, uint32_t name, const char *text)
{
    calls_name(&((struct readings *)self)->calls, name, text);
}

static void on_marks(void *self, const struct mark *marks, size_t count)
{
    calls_add(&((struct readings *)self)->calls, marks, count);
}

static void on_marks_lost(void *self, uint64_t count, const char *reason)
{
    calls_lose(&((struct readings *)self)->calls, count, reason);
}

static int replay(struct readings *readings, struct relay *relay,
                  const struct listed_recording *listed, const struct host_result *host,
                  struct error *err)
{
    struct opened_recording opened;
    struct recording_outcome outcome;
    int rc = listed_open(listed, &opened, err);
    if (rc < 0)
        return rc;
    if (!listed->annex) {
        int64_t from_ns = host->from_unix_ns - opened.info.anchor_unix_ns + opened.info.anchor_ns;
        readings->window = (struct window){from_ns, from_ns,
                                           from_ns + (int64_t)(host->usage.runtime_s * 1e9 + 0.5)};
    }
    struct sink sink = listed->annex ? relay_annex_sink(relay) : relay_own_sink(relay);
    rc = recording_reader_replay(opened.reader, &sink, &outcome, err);
    listed_close(&opened);
    return rc;
}

/* The first of those read most often. Meters come first, so their counters are kept as read. */
static const struct source_readings *pace_setter(const struct readings *readings)
{
    const struct source_readings *best = readings->sources;
    for (const struct source_readings *source = best; source < readings->sources + MAX_SOURCES;
         source++) {
        if (source->count > best->count + best->count / 8)
            best = source;
    }
    return best;
}

static bool lay_grid(struct readings *readings)
{
    const struct source_readings *source = pace_setter(readings);
    const struct window *window = &readings->window;
    if (!(readings->grid_ns = calloc(source->count + 2, sizeof *readings->grid_ns)))
        return false;
    readings->period_ns = source->catalog.period_ns;
    readings->grid_ns[readings->count++] = window->from_ns;
    float last = 0, end = (float)clock_seconds(window->to_ns - window->from_ns);
    /* A sliver of an interval at either end would show a wild power. */
    int64_t least_ns = readings->period_ns / 10 < EDGE_NS ? readings->period_ns / 10 : EDGE_NS;
    for (size_t i = 0; i < source->count; i++) {
        int64_t time_ns = source->times_ns[i];
        float seconds = (float)clock_seconds(time_ns - window->from_ns);
        if (seconds > last && seconds < end && time_ns - window->from_ns >= least_ns &&
            window->to_ns - time_ns >= least_ns) {
            readings->grid_ns[readings->count++] = time_ns;
            last = seconds;
        }
    }
    if (end > 0)
        readings->grid_ns[readings->count++] = window->to_ns;
    return true;
}

int readings_load(struct readings *readings, const struct listed_recording *own, size_t annex_count,
                  const struct host_result *host, struct error *err)
{
    struct relay relay = {{readings, on_source, on_samples, on_start, sink_ignore_time,
                           on_region_name, on_marks, on_marks_lost}};
    int rc = replay(readings, &relay, own, host, err);
    /* The report has warned of an annex that cannot be read. */
    for (size_t i = 1; rc == 0 && i <= annex_count; i++)
        replay(readings, &relay, own + i, host, err);
    if (rc == 0 &&
        (readings->out_of_memory || readings->calls.out_of_memory || !lay_grid(readings)))
        rc = error_no_memory(err);
    return rc;
}

void readings_clear(struct readings *readings)
{
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        catalog_clear(&readings->sources[i].catalog);
        free(readings->sources[i].times_ns);
        free(readings->sources[i].raws);
    }
    calls_clear(&readings->calls);
    free(readings->grid_ns);
}

static uint64_t raw_at(const struct source_readings *source, size_t row, size_t channel)
{
    return source->raws[row * source->catalog.channel_count + channel];
}

bool readings_add_amounts(struct readings *readings, const struct source_readings *source,
                          size_t channel, double *sums)
{
    struct tally tally = {.channel = source->catalog.channels[channel],
                          .hole_ns = INT64_MAX,
                          .tracing = TRACING_AMOUNT};
    tally_suit_device(&tally, &source->catalog);
    for (size_t row = 0; row < source->count; row++) {
        uint64_t raw = raw_at(source, row, channel);
        tally_add(&tally, &readings->window, source->times_ns[row],
                  (struct reading){raw, raw != INVALID});
    }
    tally_finish(&tally, &readings->window, readings->window.to_ns);
    if (tally_has_span(&tally)) {
        /* What came at the very start belongs to the first interval. */
        trace_sum_into(&tally.trace, 1, readings->grid_ns + 1, readings->count - 1, sums + 1);
    }
    readings->out_of_memory |= tally.trace.out_of_memory;
    trace_clear(&tally.trace);
    return tally_has_span(&tally);
}

static double scaled(const struct source_readings *source, size_t row, size_t index)
{
    const struct channel *channel = &source->catalog.channels[index];
    return (double)raw_at(source, row, index) * (double)channel->scale_num /
           (double)channel->scale_den;
}

static size_t next_valid(const struct source_readings *source, size_t row, size_t channel)
{
    while (row < source->count && raw_at(source, row, channel) == INVALID)
        row++;
    return row;
}

bool readings_add_levels(const struct readings *readings, const struct source_readings *source,
                         size_t channel, double *sums)
{
    size_t before = next_valid(source, 0, channel), after = before;
    if (before == source->count)
        return false;
    for (size_t i = 0; i < readings->count; i++) {
        int64_t time_ns = readings->grid_ns[i];
        while (after < source->count && source->times_ns[after] <= time_ns) {
            before = after;
            after = next_valid(source, after + 1, channel);
        }
        double value = scaled(source, before, channel);
        if (after < source->count && after > before)
            value += (scaled(source, after, channel) - value) *
                     (double)(time_ns - source->times_ns[before]) /
                     (double)(source->times_ns[after] - source->times_ns[before]);
        sums[i] += value;
    }
    return true;
}

uint64_t readings_origin(const struct source_readings *source, size_t channel)
{
    size_t row = next_valid(source, 0, channel);
    if (row == source->count || source->catalog.channels[channel].kind != CHANNEL_COUNTER)
        return 0;
    /* Far enough from the top that nothing added to it overflows. */
    double origin = scaled(source, row, channel);
    return origin < 0x1p62 ? (uint64_t)origin : 0;
}
