/* What a run's series has counted so far. Copies, and the ranks of a host, repeat some of it. */
#pragma once

#include "channel/catalog.h"
#include "recording/run_info.h"

/* Start it zeroed. */
struct claims {
    struct text_list seen; /* recordings, and parts of GPUs */
    struct claimed_card *cards;
    size_t card_count;
    bool out_of_memory;
};

/* False for a copy of an earlier recording. */
bool claims_take_recording(struct claims *claims, const struct run_info *info);

/* As much of the job's share of a device as no earlier recording has counted. */
double claims_take_share(struct claims *claims, const struct run_info *info,
                         const struct catalog *catalog, size_t device_index);

void claims_clear(struct claims *claims);
