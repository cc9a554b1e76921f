#include "source/gpu/channels.h"

#include <stdio.h>

struct channel *gpu_channels_add(struct gpu_channels *channels, struct catalog *catalog,
                                 enum metric metric, uint64_t scale)
{
    struct channel *channel = catalog_add_channel(catalog, metric, scale);
    if (!catalog->out_of_memory)
        channels->after[metric] = catalog->channel_count;
    return channel;
}

void gpu_channels_put(const struct gpu_channels *channels, struct reading *out, enum metric metric,
                      struct reading reading)
{
    if (channels->after[metric] && reading.valid)
        out[channels->after[metric] - 1] = reading;
}

struct device *gpu_add_card(struct catalog *catalog, unsigned number, uint32_t share_num,
                            uint32_t share_den)
{
    char name[24];
    snprintf(name, sizeof name, "gpu%u", number);
    struct device *card = catalog_add_device(catalog, DEVICE_GPU, name);
    card->rank = RANK_BEST;
    card->share_num = share_num;
    card->share_den = share_num ? share_den : 1;
    return card;
}

void gpu_place(struct device *device, unsigned slurm_index, const char *prefix, int minor)
{
    device->slurm_index = slurm_index;
    if (minor >= 0)
        snprintf(device->file, sizeof device->file, "%s%d", prefix, minor);
}

struct device *gpu_add_part(struct catalog *catalog, unsigned number, uint32_t share_num)
{
    struct device *part = catalog_add_device(catalog, DEVICE_GPU_PART, "");
    if (catalog->out_of_memory)
        return part;
    const struct device *card = part;
    while (card->kind != DEVICE_GPU)
        card--;
    char name[sizeof part->name];
    snprintf(name, sizeof name, "%s.%u", card->name, number);
    TEXT_COPY(part->name, name);
    TEXT_COPY(part->pci, card->pci);
    TEXT_COPY(part->model, card->model);
    part->parent = (size_t)(card - catalog->devices);
    part->share_num = share_num;
    part->share_den = card->share_den;
    return part;
}
