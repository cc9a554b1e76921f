/* The part of NVML's binary interface that we use. A test holds it against NVIDIA's header. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* NVML's constants, with NV_ for NVML_. */
enum {
    NV_SUCCESS = 0,
    NV_ERROR_UNINITIALIZED = 1,
    NV_ERROR_INVALID_ARGUMENT = 2,
    NV_ERROR_NOT_SUPPORTED = 3,
    NV_ERROR_NO_PERMISSION = 4,
    NV_ERROR_NOT_FOUND = 6,
    NV_ERROR_INSUFFICIENT_SIZE = 7,
    NV_ERROR_DRIVER_NOT_LOADED = 9,
    NV_ERROR_LIBRARY_NOT_FOUND = 12,
    NV_ERROR_FUNCTION_NOT_FOUND = 13,
    NV_ERROR_GPU_IS_LOST = 15,
    NV_ERROR_OPERATING_SYSTEM = 17,
    NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,

    NV_FEATURE_ENABLED = 1,
    NV_DEVICE_MIG_ENABLE = 1,
    NV_TEMPERATURE_GPU = 0,
    NV_CLOCK_SM = 1,
    NV_FI_DEV_POWER_AVERAGE = 185,
    NV_FI_DEV_POWER_INSTANT = 186,
    NV_POWER_SCOPE_GPU = 0,
    NV_VALUE_TYPE_UNSIGNED_INT = 1,
    NV_VALUE_TYPE_UNSIGNED_LONG = 2,
    NV_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    NV_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    NV_DEVICE_NAME_V2_BUFFER_SIZE = 96,

    NV_GPM_SUPPORT_VERSION = 1,
    NV_GPM_METRICS_GET_VERSION = 1,
    NV_GPM_METRIC_GRAPHICS_UTIL = 1,
    NV_GPM_METRIC_SM_UTIL = 2,
    NV_GPM_METRIC_SM_OCCUPANCY = 3,
    NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
    NV_GPM_METRIC_DRAM_BW_UTIL = 10,
    NV_GPM_METRIC_FP64_UTIL = 11,
    NV_GPM_METRIC_FP32_UTIL = 12,
    NV_GPM_METRIC_FP16_UTIL = 13,
    NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
    NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
    NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
    NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC = 61,
};

#define NV_MEMORY_V2 0x02000028U
/* Power cap, hardware slowdown, software and hardware thermal limits, power brake. */
#define NV_THROTTLING_REASONS 0xECULL
/* All but the power cap, at which a healthy card runs under full load. */
#define NV_SLOWING_REASONS 0xE8ULL

struct nvml_device;
struct nvml_gpm_sample;

struct nvml_pci {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned long long total, free, used; /* used includes what the driver reserves */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_field {
    unsigned id, scope;
    long long time_us, latency_us;
    unsigned type, status;
    union {
        unsigned u32;
        unsigned long long u64;
    } value;
};

struct nvml_process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance; /* absent from the unversioned calls' records */
};

struct nvml_accounting {
    unsigned gpu_util, memory_util;
    unsigned long long max_bytes, time_ms, start_unix_us;
    unsigned running, reserved[5];
};

struct nvml_attributes {
    unsigned multiprocessors, engines[5], gpu_slices, compute_slices;
    unsigned long long memory_mib;
};

struct nvml_gpm_support {
    unsigned version, supported;
};

struct nvml_gpm_metric {
    unsigned id, status;
    double value;
    char *texts[3];
};

struct nvml_gpm_request {
    unsigned version, count;
    struct nvml_gpm_sample *earlier, *later;
    struct nvml_gpm_metric metrics[1024]; /* NVIDIA's array grows with every release */
};

/* Only init, count and handle are sure to be there. */
struct nvml_calls {
    unsigned (*init)(void);
    unsigned (*shutdown)(void);
    const char *(*error_text)(unsigned);
    unsigned (*count)(unsigned *);
    unsigned (*handle)(unsigned, struct nvml_device **);
    unsigned (*uuid)(struct nvml_device *, char *, unsigned);
    unsigned (*name)(struct nvml_device *, char *, unsigned);
    unsigned (*minor)(struct nvml_device *, unsigned *);
    unsigned (*pci)(struct nvml_device *, struct nvml_pci *);
    unsigned (*energy_mj)(struct nvml_device *, unsigned long long *);
    unsigned (*power_mw)(struct nvml_device *, unsigned *);
    unsigned (*fields)(struct nvml_device *, int, struct nvml_field *);
    unsigned (*utilization)(struct nvml_device *, struct nvml_utilization *);
    unsigned (*memory)(struct nvml_device *, struct nvml_memory *);
    unsigned (*memory_v2)(struct nvml_device *, struct nvml_memory_v2 *);
    unsigned (*temperature_c)(struct nvml_device *, unsigned, unsigned *);
    unsigned (*clock_mhz)(struct nvml_device *, unsigned, unsigned *);
    unsigned (*clock_reasons)(struct nvml_device *, unsigned long long *);
    unsigned (*compute_processes)(struct nvml_device *, unsigned *, struct nvml_process *);
    unsigned (*graphics_processes)(struct nvml_device *, unsigned *, struct nvml_process *);
    unsigned (*mps_processes)(struct nvml_device *, unsigned *, struct nvml_process *);
    unsigned (*accounting_mode)(struct nvml_device *, unsigned *);
    unsigned (*accounting_pids)(struct nvml_device *, unsigned *, unsigned *);
    unsigned (*accounting)(struct nvml_device *, unsigned, struct nvml_accounting *);
    unsigned (*mig_mode)(struct nvml_device *, unsigned *, unsigned *);
    unsigned (*mig_slots)(struct nvml_device *, unsigned *);
    unsigned (*mig_handle)(struct nvml_device *, unsigned, struct nvml_device **);
    unsigned (*gpu_instance)(struct nvml_device *, unsigned *);
    unsigned (*compute_instance)(struct nvml_device *, unsigned *);
    unsigned (*attributes)(struct nvml_device *, struct nvml_attributes *);
    unsigned (*gpm_support)(struct nvml_device *, struct nvml_gpm_support *);
    unsigned (*gpm_allocate)(struct nvml_gpm_sample **);
    unsigned (*gpm_free)(struct nvml_gpm_sample *);
    unsigned (*gpm_sample)(struct nvml_device *, struct nvml_gpm_sample *);
    unsigned (*gpm_mig_sample)(struct nvml_device *, unsigned, struct nvml_gpm_sample *);
    unsigned (*gpm_metrics)(struct nvml_gpm_request *);
};

struct nvml {
    bool started;
    struct nvml_calls calls;
};

#define NVML_CALL(nvml, call, ...) \
    ((nvml)->calls.call ? (nvml)->calls.call(__VA_ARGS__) : (unsigned)NV_ERROR_FUNCTION_NOT_FOUND)

/* Loads and starts the library. -ENODEV if it or its driver is absent. Unload after failure too. */
int nvml_load(struct nvml *nvml, struct error *err);
void nvml_unload(struct nvml *nvml);

const char *nvml_status_text(const struct nvml *nvml, unsigned status);

/* Whether a call that gave this status will never work, as opposed to failing for now. */
bool nvml_unsupported(unsigned status);

/* Memory in use, without the driver's reserve where the driver can tell it apart. */
unsigned nvml_read_memory(const struct nvml *nvml, struct nvml_device *device,
                          struct nvml_memory *memory);
