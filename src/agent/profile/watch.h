/*
 * Reads one job's CPU counters and I/O. Opening thousands of events takes long, and a stuck process
 * blocks whoever reads about it, so each reading is an errand.
 */
#pragma once

#include "analysis/profiling/profiling.h"
#include "source/errand.h"
#include "source/profile/calls.h"
#include "source/profile/events.h"
#include "source/profile/mounts.h"

struct watch_place {
    char path[CGROUP_PATH_BYTES]; /* empty while the job has no cgroup */
    enum hierarchy hierarchy;
    uint64_t inode;
    char cpus[2048]; /* empty for all */
};

struct job_watch {
    struct errand errand;
    /* Set before each reading. */
    unsigned profilers;
    struct cgroup_mounts cgroups;
    struct watch_place place;
    bool skips_past; /* what its processes did before the first reading is not to count */

    /* What a reading found: its rows hold the gains since the one before, and no seconds. */
    struct profiling gain;
    bool has_past; /* the I/O's is that of the job's whole life so far */

    struct event_set events;
    struct watch_place counted; /* where the events are */
    double last_counts[PROF_CYCLES_NS + 1];
    struct group_calls calls;
    struct mounts *mounts;
};

/* NULL without memory. Abandon its errand to free it. */
struct job_watch *job_watch_create(void);
