#include "analysis/timeline.h"

#include <stdlib.h>
#include <string.h>

static unsigned shift_for(int64_t length_ns)
{
    unsigned shift = TIMELINE_FIRST_SHIFT;
    while (length_ns >> shift >= TIMELINE_MAX_BINS)
        shift++;
    return shift;
}

static bool make_room(struct timeline *timeline, int64_t end_ns)
{
    for (; TIMELINE_FIRST_SHIFT + timeline->widenings < shift_for(end_ns); timeline->widenings++) {
        for (size_t i = 1; i < timeline->capacity; i++) {
            timeline->bins[i / 2] += timeline->bins[i];
            timeline->bins[i] = 0;
        }
    }
    size_t last = (size_t)(end_ns >> (TIMELINE_FIRST_SHIFT + timeline->widenings));
    if (last < timeline->capacity)
        return true;
    size_t capacity = timeline->capacity ? timeline->capacity : 16;
    while (capacity <= last)
        capacity *= 2;
    double *bins = realloc(timeline->bins, capacity * sizeof *bins);
    if (!bins) {
        timeline->out_of_memory = true;
        return false;
    }
    memset(bins + timeline->capacity, 0, (capacity - timeline->capacity) * sizeof *bins);
    timeline->bins = bins;
    timeline->capacity = capacity;
    return true;
}

void timeline_spread(struct timeline *timeline, int64_t begin_ns, int64_t end_ns, double amount)
{
    if ((size_t)(end_ns >> (TIMELINE_FIRST_SHIFT + timeline->widenings)) >= timeline->capacity &&
        !make_room(timeline, end_ns))
        return;
    unsigned shift = TIMELINE_FIRST_SHIFT + timeline->widenings;
    int64_t bin = begin_ns >> shift;
    for (; bin < end_ns >> shift; bin++) {
        int64_t edge_ns = (bin + 1) << shift;
        double part = amount * (double)(edge_ns - begin_ns) / (double)(end_ns - begin_ns);
        timeline->bins[bin] += part;
        amount -= part;
        begin_ns = edge_ns;
    }
    timeline->bins[bin] += amount;
}

size_t timeline_bins_for(int64_t length_ns, int64_t *width_ns)
{
    unsigned shift = shift_for(length_ns);
    *width_ns = INT64_C(1) << shift;
    return (size_t)(length_ns >> shift) + 1;
}

void timeline_sum_into(const struct timeline *timeline, int64_t length_ns, double *sums)
{
    unsigned shift = shift_for(length_ns), own_shift = TIMELINE_FIRST_SHIFT + timeline->widenings;
    for (size_t i = 0; i < timeline->capacity && i <= (size_t)(length_ns >> own_shift); i++)
        sums[((int64_t)i << own_shift) >> shift] += timeline->bins[i];
}

void timeline_clear(struct timeline *timeline)
{
    free(timeline->bins);
    *timeline = (struct timeline){0};
}
