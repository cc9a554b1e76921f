/* Where one device's metrics go in its source's readings; each device has only some. */
#pragma once

#include "channel/catalog.h"

struct gpu_channels {
    size_t after[METRIC_UNKNOWN]; /* the channel's index plus one; 0 if there is none */
};

/* Adds a channel to the catalog's last device. */
struct channel *gpu_channels_add(struct gpu_channels *channels, struct catalog *catalog,
                                 enum metric metric, uint64_t scale);

static inline bool gpu_channels_have(const struct gpu_channels *channels, enum metric metric)
{
    return channels->after[metric] != 0;
}

/* Does nothing if the device lacks the metric. */
void gpu_channels_put(const struct gpu_channels *channels, struct reading *out, enum metric metric,
                      struct reading reading);

/* Adds the card gpuN, of which the job has `share_num` parts in `share_den`. */
struct device *gpu_add_card(struct catalog *catalog, unsigned number, uint32_t share_num,
                            uint32_t share_den);

/* The minor number is negative if it is unknown. */
void gpu_place(struct device *device, unsigned slurm_index, const char *prefix, int minor);

/* Adds a part of the card added last, with that card's address, model and denominator. */
struct device *gpu_add_part(struct catalog *catalog, unsigned number, uint32_t share_num);
