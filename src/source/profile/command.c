#include "source/profile/command.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/process.h"
#include "source/profile/mounts.h"

void command_counters_begin(struct command_counters *counters)
{
    pthread_mutex_lock(&counters->mutex);
    events_close(&counters->events);
    counters->failure = events_probe(&counters->events, &counters->err);
    counters->has_followed = counters->is_partial = false;
    counters->command_count = 0;
    pthread_mutex_unlock(&counters->mutex);
}

/* Whether it is a command that a jobwatt has forked and not yet let go. */
static bool is_waiting(const struct job_processes *job, pid_t pid)
{
    char text[1024];
    struct process_stat stat;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/stat", pid);
    if (job->includes_ancestor || !process_stat_parse(text, &stat) || stat.has_exec)
        return false;
    const _Atomic pid_t *rank = job->ranks;
    while (*rank && *rank != stat.parent)
        rank++;
    return *rank || stat.parent == job->ancestor;
}

static bool note_command(struct command_counters *counters, pid_t pid)
{
    for (size_t i = 0; i < counters->command_count; i++) {
        if (counters->commands[i] == pid)
            return false;
    }
    pid_t *slot = ARRAY_ADD(counters->commands, counters->command_count);
    if (slot)
        *slot = pid;
    counters->is_partial |= !slot;
    return slot;
}

/* What runs already at a later call has inherited its counters. */
static size_t list_targets(struct command_counters *counters, const struct job_processes *job,
                           struct event_target **targets)
{
    pid_t *pids;
    size_t count = 0, pid_count = process_list_job(job, &pids);
    for (size_t i = 0; i < pid_count; i++) {
        struct text_list threads;
        bool waits = is_waiting(job, pids[i]);
        if (waits ? !note_command(counters, pids[i]) : counters->has_followed)
            continue;
        sysroot_list(&sysroot_own, &threads, "", "/proc/%d/task", pids[i]);
        for (size_t k = 0; k < threads.count; k++) {
            uint64_t thread = 0;
            struct event_target *target = ARRAY_ADD(*targets, count);
            counters->is_partial |= !target || !text_to_u64(threads.items[k], &thread);
            if (target)
                *target = (struct event_target){(int)thread, -1, waits};
        }
        text_list_clear(&threads);
    }
    free(pids);
    return count;
}

void command_counters_follow(struct command_counters *counters, const struct job_processes *job)
{
    if (counters->failure)
        return;
    pthread_mutex_lock(&counters->mutex);
    struct event_target *targets = NULL;
    size_t count = list_targets(counters, job, &targets);
    counters->is_partial |= events_make_room(&counters->events, count, NULL) < 0;
    for (size_t i = 0; !counters->is_partial && i < count; i++) {
        int rc = events_add(&counters->events, targets[i], NULL);
        counters->is_partial = rc < 0 && rc != -ESRCH;
    }
    counters->is_partial |= !counters->events.row_count;
    counters->has_followed = true;
    pthread_mutex_unlock(&counters->mutex);
    free(targets);
}

struct cpu_state {
    struct command_counters *counters;
    enum prof_count counts[PROF_EVENTS + 1]; /* of its channels */
    size_t count;
};

static int open_cpu(const struct source_context *context, struct catalog *catalog, void **opened,
                    struct error *err)
{
    struct command_counters *counters = context->counters;
    if (counters->failure)
        return error_set(err, counters->failure, "%s", counters->err.text);
    struct cpu_state *state = *opened = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory(err);
    state->counters = counters;
    pthread_mutex_lock(&counters->mutex);
    for (int kind = 0; kind < PROF_EVENTS; kind++) {
        if (counters->events.kinds >> kind & 1)
            state->counts[state->count++] = kind;
    }
    if (!counters->events.user_only)
        state->counts[state->count++] = PROF_CYCLES_NS;
    events_caveat(&counters->events, &context->root, catalog->reason, sizeof catalog->reason);
    pthread_mutex_unlock(&counters->mutex);
    catalog_add_device(catalog, DEVICE_JOB, "command");
    for (size_t i = 0; i < state->count; i++)
        catalog_add_channel(catalog, METRIC_PROFILED + state->counts[i], 1);
    return 0;
}

static void read_cpu(void *opaque, struct reading *out)
{
    const struct cpu_state *state = opaque;
    double counts[PROF_EVENTS + 1];
    pthread_mutex_lock(&state->counters->mutex);
    events_read(&state->counters->events, counts);
    bool is_partial = state->counters->is_partial;
    pthread_mutex_unlock(&state->counters->mutex);
    counts[PROF_CYCLES_NS] = counts[PROF_TASK_NS];
    for (size_t i = 0; !is_partial && i < state->count; i++) {
        if (!isnan(counts[state->counts[i]]))
            out[i] = (struct reading){(uint64_t)counts[state->counts[i]], true};
    }
}

/* The command's own calls are the process source's to count. */
static int open_io(const struct source_context *context, struct catalog *catalog, void **opened,
                   struct error *err)
{
    struct mounts *mounts = *opened = calloc(1, sizeof *mounts);
    if (!mounts)
        return error_no_memory(err);
    mounts->root = &context->root;
    mounts_read(mounts);
    mounts->is_fixed = true;
    TEXT_COPY(catalog->reason, mounts_caveat(mounts));
    for (size_t i = 0; i < mounts->count; i++) {
        struct device *device = catalog_add_device(catalog, DEVICE_MOUNT, mounts->items[i].name);
        TEXT_COPY(device->model, mounts->items[i].type);
        for (int k = 0; k < PROF_MOUNT_COUNTS; k++)
            catalog_add_channel(catalog, METRIC_PROFILED + PROF_READ_BYTES + k, 1);
    }
    return 0;
}

static void read_io(void *opaque, struct reading *out)
{
    struct mounts *mounts = opaque;
    mounts_read(mounts);
    for (size_t i = 0; i < mounts->count * PROF_MOUNT_COUNTS; i++)
        out[i] = mounts->items[i / PROF_MOUNT_COUNTS].totals[i % PROF_MOUNT_COUNTS];
}

static int open_nothing(const struct source_context *context, struct catalog *catalog,
                        void **opened, struct error *err)
{
    (void)context;
    (void)catalog;
    (void)opened;
    (void)err;
    return 0;
}

#define SOURCE(profiler) .name = PROFILER_SOURCE profiler, .close = free

const struct source_ops profiler_sources[PROFILER_COUNT] = {
    [PROFILER_GPU] = {SOURCE("gpu"), .open = open_nothing},
    [PROFILER_CPU] = {SOURCE("cpu"), .min_period_ns = 500 * NS_PER_MS, .open = open_cpu,
                      .read = read_cpu},
    [PROFILER_STACKS] = {SOURCE("stacks"), .open = open_nothing},
    [PROFILER_IO] = {SOURCE("io"), .min_period_ns = NS_PER_S, .open = open_io, .read = read_io},
};
