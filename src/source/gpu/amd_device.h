/* The sensors of one PCI device that amdgpu drives: a card, or one die of an MI250X. */
#pragma once

#include "source/file_set.h"
#include "source/gpu/amd_table.h"
#include "source/gpu/drm.h"
#include "source/gpu/rocm_smi.h"

#define AMD_METRICS (METRIC_SLOWED + 1)

struct amd_device {
    struct drm_card drm;
    char id[40], model[64], serial[40];      /* id and serial are empty if unknown */
    uint64_t pci_device_id, mem_total_bytes; /* 0 if unknown */
    bool integrated;
    enum amd_table_kind table_kind;

    bool has[AMD_METRICS];
    bool has_power_file;
    struct reading values[AMD_METRICS]; /* the latest, in the units of an amd_table */
    struct amd_table table;             /* the latest */

    /* The rest is private. */
    const struct sysroot *root;
    int table_fd, power_state_fd;
    bool asleep;
    struct file_set *files, *memory_file;
    enum metric file_metrics[AMD_METRICS];
    size_t file_count;
    const struct rocm_smi *smi;
    uint32_t smi_index;
};

/* Finds the sensors and takes first values. Close after failure too. */
int amd_device_open(struct amd_device *device, const struct sysroot *root,
                    const struct drm_card *drm);

/* Takes energy, and power if nothing else gives it, from ROCm SMI. */
void amd_device_use_smi(struct amd_device *device, const struct rocm_smi *smi, uint32_t index);

/* A reading is both of these, in this order. */
void amd_device_read_energy(struct amd_device *device);
void amd_device_read_rest(struct amd_device *device);

static inline bool amd_device_has_memory(const struct amd_device *device)
{
    return device->memory_file != NULL;
}

struct reading amd_device_memory_used(const struct amd_device *device);

void amd_device_close(struct amd_device *device);
