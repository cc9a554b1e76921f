/* Writes a seeded random run as a recording, and notes what each of its records holds. */
#pragma once

#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "recording/layout.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define RUN_SOURCES 3
#define RUN_CHANNELS 4
#define RUN_MAX_TICKS (4 * RECORDS_PER_SYNC)
#define RUN_START_NS (5 * NS_PER_S)

static const unsigned run_sources[RUN_SOURCES] = {0, 9, MAX_SOURCES - 1};

struct run_tick {
    int64_t time_ns;
    size_t count, end; /* end: the offset after its record */
    unsigned sources[RUN_SOURCES];
    struct reading readings[RUN_SOURCES][RUN_CHANNELS];
};

struct run_plan {
    uint64_t seed;
    size_t ticks;
    size_t last_source_at; /* the tick before which the last source appears */
    bool extremes;
};

struct random_run {
    struct run_tick ticks[RUN_MAX_TICKS];
    size_t tick_count, header_end, stop_end, size;
    int64_t stop_ns;
    const uint8_t *bytes;
    struct recording_writer *writer;
};

static inline void run_catalog(size_t index, struct catalog *catalog)
{
    static const struct {
        enum device_kind kind;
        enum metric metric;
    } channels[RUN_SOURCES][RUN_CHANNELS] = {
        {{DEVICE_CPU, METRIC_ENERGY},
         {DEVICE_DRAM, METRIC_ENERGY},
         {DEVICE_NODE, METRIC_POWER},
         {DEVICE_CORE, METRIC_CPU_BUSY}},
        {{DEVICE_SYSTEM, METRIC_CPU_BUSY},
         {DEVICE_SYSTEM, METRIC_CPU_TOTAL},
         {DEVICE_JOB, METRIC_CPU_BUSY},
         {DEVICE_JOB, METRIC_MEM_USED}},
        {{DEVICE_GPU, METRIC_ENERGY},
         {DEVICE_GPU, METRIC_POWER},
         {DEVICE_GPU, METRIC_TEMPERATURE},
         {DEVICE_GPU_PART, METRIC_MEM_PEAK}},
    };
    *catalog = (struct catalog){.source = "random", .period_ns = NS_PER_S};
    for (size_t i = 0; i < RUN_CHANNELS; i++) {
        if (!i || channels[index][i].kind != channels[index][i - 1].kind)
            catalog_add_device(catalog, channels[index][i].kind, "cpu0");
        struct channel *channel = catalog_add_channel(catalog, channels[index][i].metric, 3 + i);
        channel->scale_den = 1 + i;
        channel->range = i ? 0 : index ? UINT64_MAX : 262143328850;
    }
    text_list_add(&catalog->warnings, "A \"quoted\" warning at 90 °C.");
}

static inline size_t run_written(struct random_run *run)
{
    run->bytes = recording_writer_unsaved(run->writer, &run->size);
    return run->size;
}

static inline void run_announce(const struct sink *sink, size_t index)
{
    struct catalog catalog;
    run_catalog(index, &catalog);
    sink->source(sink->self, run_sources[index], &catalog);
    catalog_clear(&catalog);
}

static inline struct reading run_reading(struct run_plan *plan, uint64_t *value)
{
    static const uint64_t extremes[] = {0, 1, UINT32_MAX, INT64_MAX, UINT64_C(1) << 63, UINT64_MAX};
    uint64_t dice = next_random(&plan->seed) % 16, random = next_random(&plan->seed);
    if (dice == 0)
        return (struct reading){0};
    if (plan->extremes && dice < 4)
        *value = extremes[random % ARRAY_LENGTH(extremes)];
    else if (plan->extremes && dice < 8)
        *value = random >> next_random(&plan->seed) % 64;
    else
        *value += random % 4096;
    return (struct reading){*value, true};
}

static inline struct random_run *run_create(struct run_plan plan)
{
    static const struct run_info info = {
        .app = "train",
        .run_id = "4711",
        .command = "python 'a \"b\".py'",
        .round = 2,
        .host = {.name = "n1", .cpu_count = 8, .cpu_rated_w = 120.5, .allocated_cpus = 4},
        .anchor_unix_ns = 1762074000123456789,
        .anchor_ns = RUN_START_NS,
        .settings = {{"pue", "1.5", 3}},
        .setting_count = 1};
    struct random_run *run = calloc(1, sizeof *run);
    if (!run || !(run->writer = recording_writer_create(-1, &info)))
        abort();
    run->header_end = run_written(run);
    struct sink sink = recording_writer_sink(run->writer);
    run_announce(&sink, 0);
    run_announce(&sink, 1);
    uint64_t values[RUN_SOURCES][RUN_CHANNELS] = {{0}};
    int64_t time_ns = RUN_START_NS;
    for (size_t i = 0; i < plan.ticks; i++) {
        if (i == plan.last_source_at)
            run_announce(&sink, 2);
        if (i == 1)
            sink.start(sink.self, RUN_START_NS);
        if (i == plan.ticks - 1) {
            recording_writer_set_exit(run->writer, 143, 15);
            sink.stop(sink.self, run->stop_ns = time_ns);
            run->stop_end = run_written(run);
        }
        struct run_tick *tick = &run->ticks[run->tick_count++];
        struct sample samples[RUN_SOURCES];
        uint64_t mask = 1 + next_random(&plan.seed) % (i < plan.last_source_at ? 3 : 7);
        for (size_t source = 0; source < RUN_SOURCES; source++) {
            if (!(mask >> source & 1))
                continue;
            for (size_t c = 0; c < RUN_CHANNELS; c++)
                tick->readings[tick->count][c] = run_reading(&plan, &values[source][c]);
            tick->sources[tick->count] = run_sources[source];
            samples[tick->count] =
                (struct sample){run_sources[source], tick->readings[tick->count]};
            tick->count++;
        }
        sink.samples(sink.self, tick->time_ns = time_ns, samples, tick->count);
        tick->end = run_written(run);
        time_ns += 1 + (int64_t)(next_random(&plan.seed) % NS_PER_S);
    }
    recording_writer_finish(run->writer);
    run_written(run);
    return run;
}

static inline void run_destroy(struct random_run *run)
{
    recording_writer_destroy(run->writer);
    free(run);
}
