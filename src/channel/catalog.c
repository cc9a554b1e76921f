#include "channel/catalog.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

const char *const device_kind_names[DEVICE_KINDS] = {
    [DEVICE_CPU] = "cpu",       [DEVICE_DRAM] = "dram",         [DEVICE_GPU] = "gpu",
    [DEVICE_NODE] = "node",     [DEVICE_GPU_PART] = "gpu_part", [DEVICE_CORE] = "core",
    [DEVICE_DETAIL] = "detail", [DEVICE_SYSTEM] = "system",     [DEVICE_JOB] = "job",
    [DEVICE_NIC] = "nic",       [DEVICE_MOUNT] = "mount",
};

const char *const source_state_names[SOURCE_EXCLUDED + 1] = {
    [SOURCE_OK] = "ok",         [SOURCE_ABSENT] = "absent",     [SOURCE_DENIED] = "denied",
    [SOURCE_FAILED] = "failed", [SOURCE_EXCLUDED] = "excluded",
};

static uint64_t plausible_power_w(enum device_kind kind)
{
    switch (kind) {
    case DEVICE_NODE:
        return 50000;
    case DEVICE_GPU:
    case DEVICE_DETAIL:
        return 5000;
    default:
        return 2000;
    }
}

struct device *catalog_add_device(struct catalog *catalog, enum device_kind kind, const char *name)
{
    struct device *device = ARRAY_ADD(catalog->devices, catalog->device_count);
    if (!device) {
        catalog->out_of_memory = true;
        return &catalog->spare_device;
    }
    device->kind = kind;
    device->share_num = device->share_den = 1;
    TEXT_COPY(device->name, name);
    return device;
}

struct channel *catalog_add_channel(struct catalog *catalog, enum metric metric, uint64_t scale)
{
    struct channel *channel = NULL;
    if (!catalog->out_of_memory && catalog->channel_count < CATALOG_MAX_CHANNELS)
        channel = ARRAY_ADD(catalog->channels, catalog->channel_count);
    if (!channel) {
        catalog->out_of_memory = true;
        return &catalog->spare_channel;
    }
    channel->device = catalog->device_count - 1;
    channel->metric = metric;
    channel->kind = metric_infos[metric].kind;
    channel->scale_num = scale;
    channel->scale_den = 1;
    if (metric == METRIC_ENERGY || metric == METRIC_POWER)
        channel->max_power_w = plausible_power_w(catalog->devices[channel->device].kind);
    return channel;
}

int catalog_copy(struct catalog *to, const struct catalog *from)
{
    *to = *from;
    to->devices = NULL;
    to->channels = NULL;
    to->device_count = to->channel_count = 0;
    to->warnings = (struct text_list){0};
    for (size_t i = 0; i < from->device_count; i++)
        *catalog_add_device(to, DEVICE_DETAIL, "") = from->devices[i];
    for (size_t i = 0; i < from->channel_count; i++)
        *catalog_add_channel(to, METRIC_UNKNOWN, 1) = from->channels[i];
    for (size_t i = 0; i < from->warnings.count; i++)
        to->out_of_memory |= text_list_add(&to->warnings, from->warnings.items[i]) < 0;
    if (!to->out_of_memory)
        return 0;
    catalog_clear(to);
    return -ENOMEM;
}

void catalog_clear(struct catalog *catalog)
{
    free(catalog->devices);
    free(catalog->channels);
    text_list_clear(&catalog->warnings);
    catalog->devices = NULL;
    catalog->channels = NULL;
    catalog->device_count = catalog->channel_count = 0;
}
