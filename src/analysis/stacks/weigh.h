/* Hands a job's energy out to the stacks that ran while it was used. What goes in comes out. */
#pragma once

#include "analysis/inventory.h"
#include "analysis/power_track.h"
#include "analysis/stacks/tree.h"

struct stack_count {
    uint32_t frame;
    uint64_t samples;
};

/* What ran in a short stretch of time. */
struct stack_slice {
    int64_t from_ns, to_ns;
    uint64_t period_us;    /* what a sample stands for */
    uint64_t unsampled_us; /* CPU time besides the samples' */
    const struct stack_count *counts;
    size_t count;
};

struct weigher {
    struct stack_tree *tree;
    const struct power_track *track; /* the job's energy but for its GPUs; may be empty, and grow */
    int64_t offset_ns;               /* from the slices' clock to the track's */
    /* On the slices' clock. */
    int64_t at_ns, end_ns;  /* the time whose energy is still to be handed out */
    int64_t from_ns, to_ns; /* the time whose samples are asked for */
    /* The energy is a share by CPU time alone, so none of it belongs to a short wait. */
    bool is_by_use;
    size_t point; /* the last in the track that has been passed */
    uint64_t given_uj, given_us;
};

/* Gives the energy up to then to one of the frames that are no functions. */
void weigher_skip(struct weigher *weigher, int64_t until_ns, const char *name);

/* Slices come in order of time. Between them, nothing ran. */
void weigher_add(struct weigher *weigher, const struct stack_slice *slice);

/* The energy that a run's stacks share: the command's share where the node was shared. */
static inline struct energy weigher_whole(const struct host_result *host)
{
    return host->sharing && host->usage.own.basis ? host->usage.own : host->usage.total;
}

/* Gives the result that, less its GPUs' part, over time. Fails only for want of memory. */
int weigher_track(const struct inventory *inventory, const struct load *load,
                  struct host_result *result);
