/* Profiling the command of a run: the sources, and the counters that must be on it in time. */
#pragma once

#include <pthread.h>

#include "source/profile/events.h"
#include "source/source.h"

struct command_counters {
    pthread_mutex_t mutex; /* the source reads while ranks are added */
    struct event_set events;
    int failure;
    struct error err;
    bool has_followed, is_partial;
    pid_t *commands; /* that waited when they were given counters */
    size_t command_count;
};

/* Before each round's sources are opened. Start it zeroed. */
void command_counters_begin(struct command_counters *counters);

/* Counts the job's processes from now on. Call it again before further ranks are let go. */
void command_counters_follow(struct command_counters *counters, const struct job_processes *job);

/* Each tells the recording how its profiler fares. GPUs' counts come from their own sources. */
extern const struct source_ops profiler_sources[PROFILER_COUNT];
