/* A host's channels over time, in bins that widen as the run grows and keep their extremes. */
#pragma once

#include "analysis/tally.h"
#include "channel/catalog.h"

struct sketch_bin {
    double amount;   /* as the trace has it; bridged time included */
    double read_ns;  /* the time that is not bridged */
    float low, high; /* of the amount per nanosecond, or of a level; NAN if never read */
    float at_peak;   /* a meter's rate when the host's sum was highest; NAN if unknown */
    bool bridged;
};

struct sketch {
    struct sketchbook *book;
    struct sketch *next, *next_part;
    const struct tally *tally;
    const struct device *device;
    int64_t bridged_ns; /* the tally's, when last seen */

    /* A counter's intervals are joined until they are long enough to tell a rate. */
    int64_t shortest_ns;
    struct stretch ready, growing;
    bool has_ready, has_growing;

    /* A meter's intervals wait here until the other meters have reached the same time. */
    bool is_part;
    struct trace waiting;
    size_t cursor;
    double weight, rate;

    struct sketch_bin bins[];
};

/* All zero when empty. Set the first two before following a tally, and the third before any
 * stretch. */
struct sketchbook {
    size_t bin_count;
    bool finds_peaks;
    int64_t from_ns;
    unsigned shift;               /* a bin lasts 2^shift ns */
    struct sketch *first, *parts; /* all, and the meters of CPUs, memory and GPUs */
    float *highest;               /* the meters' highest sum in each bin */
    int64_t swept_ns;             /* how far from from_ns that is known */
    bool out_of_memory;
};

/* Has the tally's trace feed a new sketch. Both the tally and the catalog must stay in place. */
void sketchbook_follow(struct sketchbook *book, struct tally *tally, const struct catalog *catalog);

void sketch_add(struct sketch *sketch, struct stretch stretch);

/* After the last stretch. The bins then reach as far as length_ns. Fails for want of memory. */
int sketchbook_finish(struct sketchbook *book, int64_t length_ns);
void sketchbook_clear(struct sketchbook *book);

/* Looks for the highest sums up to that time from the start, and forgets what lies before it. */
void sketchbook_sweep(struct sketchbook *book, int64_t until_ns);

/* The amount per nanosecond at a moment of a stretch that has some length. */
static inline double stretch_rate(const struct stretch *stretch, int64_t time_ns)
{
    double per_ns = 1 / (double)(stretch->end_ns - stretch->begin_ns);
    double part = (double)(time_ns - stretch->begin_ns) * per_ns;
    return stretch->amount * per_ns * (1 + stretch->tilt * (2 * part - 1));
}
