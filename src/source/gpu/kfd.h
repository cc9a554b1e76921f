/* AMD's compute driver: the GPUs as ROCm counts them, and the memory that each process holds. */
#pragma once

#include "source/gpu/memory.h"

struct kfd_gpu {
    uint64_t gpu_id, unique_id; /* unique_id is 0 if unknown */
    unsigned index;             /* among the node's GPUs, forbidden ones included */
    char pci[20];               /* a partition has its number for the function */
    int render_minor;           /* -1 if unknown */
};

struct kfd_topology {
    struct kfd_gpu *gpus; /* the caller frees them */
    size_t count;
    size_t forbidden; /* by a device cgroup, and so not listed */
};

/* Without the driver the topology is empty. */
int kfd_read_topology(const struct sysroot *root, struct kfd_topology *topology);

/* Notes the processes that hold memory on a GPU; the result is their total. */
struct reading kfd_note_processes(const struct source_context *context, uint64_t gpu_id,
                                  struct gpu_memory *memory);

bool kfd_lists_processes(const struct sysroot *root);
