/* NVML's accounting, where root has turned it on: each process's true peak, kept after it ends. */
#pragma once

#include "source/gpu/memory.h"
#include "source/gpu/nvml_api.h"

struct nvml_accounts;

/* NULL if accounting is off or cannot be read. */
struct nvml_accounts *nvml_accounts_create(const struct nvml *nvml, struct nvml_device *device,
                                           const struct job_processes *job);

/* Adds what is new since the last call. */
void nvml_accounts_raise_peaks(struct nvml_accounts *all, struct gpu_memory *memory);

void nvml_accounts_destroy(struct nvml_accounts *all);
