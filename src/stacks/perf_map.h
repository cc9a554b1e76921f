/* The names that Java, Node.js, Python and others give generated code in /tmp/perf-PID.map. */
#pragma once

#include "analysis/lookup.h"
#include "analysis/stacks/tree.h"
#include "stacks/view.h"

/* All zero at first. */
struct perf_map {
    struct map_entry *entries;
    size_t count;
    struct lookup found; /* from an address to its entry, since the file last grew */
    pid_t inner_pid;     /* in its own namespace */
    ino_t inode;
    off_t read_bytes;
    int64_t read_ns;
};

/* NAME_NONE if there is none. Reads what has been added to the file, if it has not since then. */
uint32_t perf_map_name(struct perf_map *map, pid_t pid, const struct view *view, uint64_t address,
                       int64_t time_ns, struct stack_tree *tree);

void perf_map_clear(struct perf_map *map);
