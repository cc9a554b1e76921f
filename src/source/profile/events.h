/* The CPU profiler's perf events, on any number of threads or of a cgroup's CPUs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/sysroot.h"
#include "channel/profiled.h"

/* As the kernel gives it. Hardware events take turns, so one may run for part of its time. */
struct event_reading {
    uint64_t count, enabled_ns, running_ns;
};

/*
 * What the event would have counted since *last, had it run all along. Where it has not run since,
 * *last stays, so that the time counts once it has.
 */
double event_gain(struct event_reading *last, struct event_reading now);

struct event_target {
    int who;      /* a thread, with all that it starts from now on; or a cgroup's descriptor */
    int cpu;      /* for a cgroup; else -1 */
    bool on_exec; /* the thread counts only once it has become another program */
};

/* Start it zeroed. */
struct event_set {
    uint32_t kinds; /* 1 << count, for each that is counted */
    bool user_only; /* what happens in the kernel may not be counted */
    bool narrowed;  /* for want of descriptors */
    struct event_row *rows;
    size_t row_count;
    double totals[PROF_EVENTS];
};

/* Finds out what can be counted here. -EACCES or -ENODEV if nothing. */
int events_probe(struct event_set *set, struct error *err);

/* Gives up the details of caches if so many more targets would not fit; -EMFILE if that fails. */
int events_make_room(struct event_set *set, size_t targets, struct error *err);

int events_add(struct event_set *set, struct event_target target, struct error *err);

/* Everything so far; NAN for what is not counted, or has hardly had its turn. */
void events_read(struct event_set *set, double counts[PROF_EVENTS]);

/* Lets go of the targets, and keeps the totals. */
void events_close(struct event_set *set);

/* What its figures lack, as a clause; empty if nothing. */
void events_caveat(const struct event_set *set, const struct sysroot *root, char *text,
                   size_t size);
