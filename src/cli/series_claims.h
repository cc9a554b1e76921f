/* What a run's series has counted so far. The recordings of one host repeat some of it. */
#pragma once

#include "channel/catalog.h"
#include "recording/run_info.h"

/* Start it zeroed. */
struct claims {
    struct text_list seen; /* parts of GPUs */
    struct claimed_card *cards;
    size_t card_count;
    bool out_of_memory;
};

/* As much of the job's share of a device as no earlier recording has counted. */
double claims_take_share(struct claims *claims, const struct run_info *info,
                         const struct catalog *catalog, size_t device_index);

void claims_clear(struct claims *claims);
