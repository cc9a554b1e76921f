#include "agent/profile/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/cpu_list.h"

/* In version 1, perf_event has a hierarchy of its own, in which Slurm makes no groups. */
static int open_group(const struct job_watch *watch, struct error *err)
{
    bool is_v1 = watch->place.hierarchy != HIERARCHY_V2;
    int fd = sysroot_open(watch->cgroups.root, "/sys/fs/cgroup/%s%s", is_v1 ? "perf_event/" : "",
                          watch->place.path);
    if (fd == -ENOENT && is_v1)
        return error_set(err, fd,
                         "the node has cgroups of version 1, and the job has none for perf_event; "
                         "jobwatt run --profile cpu needs none");
    return fd < 0 ? error_set(err, fd, "cannot open the job's cgroup: %s", strerror(-fd)) : fd;
}

/* A cgroup is counted on each CPU apart, so only on those that the job may use. */
static int add_cpus(struct job_watch *watch, int group_fd, struct error *err)
{
    char online[sizeof watch->place.cpus];
    sysroot_read_text(&sysroot_own, online, sizeof online, "/sys/devices/system/cpu/online");
    const char *list = watch->place.cpus[0] ? watch->place.cpus : online;
    int rc = events_make_room(&watch->events, cpu_list_count(list), err);
    for (unsigned cpu, last; rc == 0 && cpu_list_next(&list, &cpu, &last);) {
        for (; rc == 0 && cpu <= last; cpu++) {
            rc = events_add(&watch->events, (struct event_target){group_fd, (int)cpu}, err);
            rc = rc == -ENODEV ? 0 : rc; /* it is offline */
        }
    }
    return rc == 0 && !watch->events.row_count
               ? error_set(err, -ENODEV, "none of the job's CPUs can be counted")
               : rc;
}

static void open_events(struct job_watch *watch)
{
    struct error err;
    char caveat[PROFILING_REASON_BYTES];
    events_close(&watch->events);
    memset(watch->last_counts, 0, sizeof watch->last_counts);
    watch->counted = watch->place;
    int rc = events_probe(&watch->events, &err), fd = rc < 0 ? rc : open_group(watch, &err);
    rc = fd < 0 ? fd : add_cpus(watch, fd, &err);
    if (fd >= 0)
        close(fd);
    if (rc < 0)
        events_close(&watch->events);
    events_caveat(&watch->events, watch->cgroups.root, caveat, sizeof caveat);
    profiling_set_state(&watch->gain, PROFILER_CPU, profiler_state_of(rc),
                        rc < 0 ? err.text : caveat);
}

/* The events outlast their cgroup, so the reading after a job's end is its whole last interval. */
static void read_cpu(struct job_watch *watch)
{
    if (watch->events.row_count) {
        struct prof_row row;
        prof_row_init(&row, PROF_OF_CPU, "", "");
        events_read(&watch->events, row.counts);
        /* Cycles that had to wait for their turn come later, and their time with them. */
        row.counts[PROF_CYCLES_NS] =
            isnan(row.counts[PROF_CYCLES]) ? NAN : row.counts[PROF_TASK_NS];
        for (int i = 0; i <= PROF_CYCLES_NS; i++) {
            double total = row.counts[i];
            row.counts[i] -= watch->last_counts[i];
            watch->last_counts[i] = isnan(total) ? watch->last_counts[i] : total;
        }
        profiling_add(&watch->gain, &row);
    }
    const struct watch_place *now = &watch->place, *before = &watch->counted;
    if (now->path[0] && (now->inode != before->inode || strcmp(now->path, before->path) != 0 ||
                         strcmp(now->cpus, before->cpus) != 0))
        open_events(watch);
}

static void read_mounts(struct job_watch *watch)
{
    struct mounts *mounts = watch->mounts;
    bool is_first = !mounts->has_read;
    mounts_read(mounts);
    for (struct mount_counts *mount = mounts->items;
         !is_first && mount < mounts->items + mounts->count; mount++) {
        struct prof_row row;
        prof_row_init(&row, PROF_OF_MOUNT, mount->name, mount->type);
        for (int i = 0; i < PROF_MOUNT_COUNTS; i++) {
            if (mount->totals[i].valid)
                row.counts[PROF_READ_BYTES + i] = (double)mount->totals[i].raw;
            mount->totals[i].raw = 0;
        }
        profiling_add(&watch->gain, &row);
    }
}

static const char *io_caveat(const struct job_watch *watch)
{
    const char *of_mounts = mounts_caveat(watch->mounts);
    return watch->calls.any_hidden ? "some of the job's processes could not be read"
           : of_mounts[0]          ? of_mounts
                          : "the agent misses what a step's topmost process does in its last "
                            "seconds; jobwatt run --profile io does not";
}

static void read_io(struct job_watch *watch)
{
    struct group_calls *calls = &watch->calls;
    if (!watch->mounts && (watch->mounts = calloc(1, sizeof *watch->mounts))) {
        watch->mounts->root = watch->cgroups.root;
        watch->mounts->of_init = true;
    }
    if (!watch->mounts)
        return;
    read_mounts(watch);
    watch->has_past = !calls->any_read;
    memset(calls->totals, 0, sizeof calls->totals);
    group_calls_read(calls, &watch->cgroups, watch->place.hierarchy, watch->place.path);
    struct prof_row row;
    prof_row_init(&row, PROF_OF_IO, "", "");
    for (int i = 0; i < PROF_CALL_COUNTS; i++)
        row.counts[PROF_READ_BYTES + i] = (double)calls->totals[i];
    if (calls->any_read && !(watch->has_past && watch->skips_past))
        profiling_add(&watch->gain, &row);
    if (calls->any_read)
        profiling_set_state(&watch->gain, PROFILER_IO, PROFILER_ON, io_caveat(watch));
    else if (calls->any_hidden)
        profiling_set_state(&watch->gain, PROFILER_IO, PROFILER_NOT_PERMITTED,
                            "the agent may not read the I/O accounting of the job's processes");
}

static void work(struct errand *errand)
{
    struct job_watch *watch = (struct job_watch *)errand;
    if (watch->profilers >> PROFILER_CPU & 1)
        read_cpu(watch);
    if (watch->profilers >> PROFILER_IO & 1)
        read_io(watch);
}

static void release(struct errand *errand)
{
    struct job_watch *watch = (struct job_watch *)errand;
    events_close(&watch->events);
    group_calls_clear(&watch->calls);
    profiling_clear(&watch->gain);
    free(watch->mounts);
    free(watch);
}

struct job_watch *job_watch_create(void)
{
    struct job_watch *watch = calloc(1, sizeof *watch);
    if (watch)
        errand_init(&watch->errand, work, release);
    return watch;
}
