/* The node's NVIDIA cards, and the MIG slices that they are divided into. */
#pragma once

#include "channel/catalog.h"
#include "source/gpu/nvml_api.h"
#include "source/source.h"

#define NVML_MAX_SLICES 32

struct nvml_identity {
    struct nvml_device *handle;
    char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE]; /* these two are empty if unknown */
    char name[NV_DEVICE_NAME_V2_BUFFER_SIZE];
    uint64_t mem_total_bytes;
};

struct nvml_slice {
    struct nvml_identity is;
    unsigned number, gpu_instance, compute_instance;
    unsigned gpu_size, compute_size; /* in the card's smallest slices */
    uint32_t share;
};

struct nvml_card {
    struct nvml_identity is;
    char pci[20];
    unsigned number; /* among all the node's cards */
    int minor;       /* -1 if unknown */
    struct nvml_slice slices[NVML_MAX_SLICES];
    size_t slice_count;
    bool hides_slices;
    unsigned size;      /* in its smallest slices; 0 if unknown */
    uint32_t share_den; /* of its slices' shares */
};

struct nvml_cards {
    struct nvml_card *cards; /* the caller frees them */
    size_t count;
    bool hides_cards;
};

/* How many cards the kernel's driver has, whether or not we may use them. */
size_t nvml_cards_in_kernel(const struct sysroot *root);

/* A number that changes when the card's MIG slices do; 0 for none, and for any other device. */
uint64_t nvml_slicing(const struct sysroot *root, const struct device *card);

int nvml_cards_find(const struct nvml *nvml, const struct sysroot *root, struct nvml_cards *found,
                    struct catalog *catalog, struct error *err);
