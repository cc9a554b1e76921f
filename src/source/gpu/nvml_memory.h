/* Follows the memory of one NVIDIA card or slice: its total, its processes and its accounting. */
#pragma once

#include "source/gpu/memory.h"
#include "source/gpu/nvml_api.h"

struct nvml_memory_watch;

/* Adds the memory channels that the device supports. NULL without memory. */
struct nvml_memory_watch *nvml_memory_create(const struct nvml *nvml, struct nvml_device *device,
                                             const struct job_processes *job,
                                             struct catalog *catalog);
void nvml_memory_poll(struct nvml_memory_watch *watch);
void nvml_memory_read(struct nvml_memory_watch *watch, struct reading *out);
void nvml_memory_destroy(struct nvml_memory_watch *watch);
