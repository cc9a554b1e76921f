/* How AMD's PCI devices make up cards, and divide into the units that a job can hold. */
#pragma once

#include "source/gpu/amd_device.h"
#include "source/gpu/kfd.h"
#include "source/gpu/select.h"

struct amd_unit {
    struct amd_device *device;
    struct amd_device *meter; /* its card's first die */
    unsigned card;            /* counted over the node, without integrated GPUs */
    unsigned part, parts;     /* its place in its card, and how many the card has */
    bool is_partition;
    bool meterless;  /* an MI250X's second die, whose first is out of sight */
    uint64_t gpu_id; /* the compute driver's; 0 if unknown */
    char id[48];     /* may be empty */
    int render_minor;
    unsigned order; /* in which ROCm counts */
    bool accessible, held;
};

struct amd_layout {
    struct amd_unit units[GPU_MAX_UNITS]; /* a card's are adjacent */
    size_t count;
};

/* The devices are in PCI order. Selects the job's units, too. */
int amd_layout_make(struct amd_layout *layout, struct amd_device *devices, size_t count,
                    const struct source_context *context, struct catalog *catalog);

bool amd_includes_cpu(const struct amd_device *device);
