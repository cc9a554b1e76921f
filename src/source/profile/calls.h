/*
 * The read and write calls of a cgroup's processes, from each one's own accounting. Reading that
 * waits for as long as the process is stuck, so it is no work for a tick's thread.
 */
#pragma once

#include "source/cgroup/layout.h"

/* Start it zeroed. */
struct group_calls {
    uint64_t totals[PROF_CALL_COUNTS];
    bool any_read, any_hidden; /* of its processes, ever */
    struct group_member *members;
    size_t count;
};

/* With an empty path, only the processes that it knows. The first time, it counts all their past.
 */
void group_calls_read(struct group_calls *calls, const struct cgroup_mounts *mounts,
                      enum hierarchy hierarchy, const char *path);
void group_calls_clear(struct group_calls *calls);
