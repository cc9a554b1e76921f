/* One host of perun's tree, played into a sink as if it were being sampled. */
#pragma once

#include "base/hostlist.h"
#include "channel/sink.h"
#include "format/perun/layout.h"

/* The host's first reading is at this time. */
#define REPLAY_START_NS INT64_C(1000000000000)

struct replay_host {
    struct perun_tree *tree;
    const struct perun_item *round, *host;
    bool is_ours; /* jobwatt wrote it, so it has none of perun's faults to undo */
    struct number_list ranks;
    struct rank_calls *calls; /* the round's, by rank */
    size_t call_count;
};

/* All but the stop, whose time it gives. The error does not name the file. */
int perun_replay_sensors(const struct replay_host *host, const struct sink *sink, int64_t *end_ns,
                         struct error *err);

/* Once for each round, so that no host has to search through all ranks. The caller frees calls. */
int perun_replay_list_calls(struct replay_host *host);

void perun_replay_regions(const struct replay_host *host, const struct sink *sink);

/* False for what is not a number, or more than ten years. */
static inline bool replay_time(double seconds, int64_t *time_ns)
{
    bool is_sane = fabs(seconds) < 3.2e8;
    *time_ns = REPLAY_START_NS + (is_sane ? (int64_t)(seconds * 1e9 + 0.5) : 0);
    return is_sane;
}
