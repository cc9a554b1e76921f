/* An amount over time, in bins that widen as the run grows, so that memory stays bounded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TIMELINE_MAX_BINS 2048
#define TIMELINE_FIRST_SHIFT 30 /* about a second */

/* All zero when empty. Times count from the start of the first bin. */
struct timeline {
    double *bins;
    size_t capacity;
    unsigned widenings; /* a bin lasts 2^(TIMELINE_FIRST_SHIFT + widenings) ns */
    bool out_of_memory;
};

/* The part of timeline_add that is not inline. */
void timeline_spread(struct timeline *timeline, int64_t begin_ns, int64_t end_ns, double amount);

/* Spreads the amount evenly from begin to end. */
static inline void timeline_add(struct timeline *timeline, int64_t begin_ns, int64_t end_ns,
                                double amount)
{
    unsigned shift = TIMELINE_FIRST_SHIFT + timeline->widenings;
    size_t bin = (size_t)(end_ns >> shift);
    if (bin < timeline->capacity && bin == (size_t)(begin_ns >> shift))
        timeline->bins[bin] += amount;
    else
        timeline_spread(timeline, begin_ns, end_ns, amount);
}

/* The bins that a span of this length comes to: how many, and how long each. */
size_t timeline_bins_for(int64_t length_ns, int64_t *width_ns);

/* Adds the timeline to an array of those bins. Nothing in it lies past length_ns. */
void timeline_sum_into(const struct timeline *timeline, int64_t length_ns, double *sums);

void timeline_clear(struct timeline *timeline);
