/* One host of perun's tree, played into a sink as if it were being sampled. */
#pragma once

#include "channel/sink.h"
#include "format/perun/layout.h"

/* The host's first reading is at this time. */
#define REPLAY_START_NS INT64_C(1000000000000)

/* Ranks beyond so many on one host are left out. */
#define REPLAY_MOST_RANKS 4096

struct replay_host {
    struct perun_tree *tree;
    const struct perun_item *round, *host;
    bool is_ours; /* jobwatt wrote it, so it has none of perun's faults to undo */
    unsigned ranks[REPLAY_MOST_RANKS];
    size_t rank_count;
};

/* All but the stop, whose time it gives. The error does not name the file. */
int perun_replay_sensors(const struct replay_host *host, const struct sink *sink, int64_t *end_ns,
                         struct error *err);

void perun_replay_regions(const struct replay_host *host, const struct sink *sink);

/* False for what is not a number, or more than ten years. */
static inline bool replay_time(double seconds, int64_t *time_ns)
{
    bool is_sane = fabs(seconds) < 3.2e8;
    *time_ns = REPLAY_START_NS + (is_sane ? (int64_t)(seconds * 1e9 + 0.5) : 0);
    return is_sane;
}
