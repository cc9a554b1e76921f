/* What a round takes, on average, over the rounds that count. */
#pragma once

#include "analysis/regions.h"
#include "report/report.h"

struct round_means {
    struct spread runtime_s, energy_j, power_w, components_j[COMPONENT_COUNT];
    bool modelled;
};

struct round_means round_means_of(const struct report *report);

/* A round that never entered the region spent nothing in it. */
struct region_means {
    char name[REGION_NAME_SIZE];
    struct spread runtime_s, energy_j;
    bool modelled, interpolated;
    bool lacks_energy; /* in some round that entered it */
};

/* In order of first appearance; the caller frees them. Fails only for want of memory. */
int region_means_of(const struct report *report, struct region_means **regions, size_t *count);

static inline double mean_or_unknown(const struct spread *spread)
{
    return spread->count ? spread->mean : NAN;
}
