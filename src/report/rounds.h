/* What a round takes, on average, over the rounds that count. */
#pragma once

#include "analysis/regions/regions.h"
#include "analysis/text_index.h"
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

/* In order of first appearance. */
struct region_means_list {
    struct region_means *items;
    size_t count;
    struct text_index names;
};

/* Fails only for want of memory, and then leaves the list empty. */
int region_means_of(const struct report *report, struct region_means_list *regions);
/* NULL if no round has it. */
const struct region_means *region_means_find(const struct region_means_list *regions,
                                             const char *name);
void region_means_clear(struct region_means_list *regions);

static inline double mean_or_unknown(const struct spread *spread)
{
    return spread->count ? spread->mean : NAN;
}
