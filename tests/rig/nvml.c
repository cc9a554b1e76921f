/* A stand-in libnvidia-ml.so.1. With OLD_DRIVER it has only a few calls, under their first names.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "nvml_scenario.h"
#include "source/gpu/nvml_api.h"

#ifdef OLD_DRIVER
#define VERSIONED(name, version) name
#define RECORD_BYTES 16U
#define CLOCK_REASONS nvmlDeviceGetCurrentClocksThrottleReasons
#else
#define VERSIONED(name, version) name##version
#define RECORD_BYTES scenario_now()->record_bytes
#define CLOCK_REASONS nvmlDeviceGetCurrentClocksEventReasons
#endif

#define RESERVED_BYTES (512ULL << 20)
#define MIG_SLOTS 7

static int starts;

static void delay(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (seconds > 0 && nanosleep(&left, &left) < 0)
        continue;
}

/* A true fault, unlike raise(): it comes again if its handler returns. */
static void crash_if(unsigned wanted)
{
    if (wanted)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static struct nvml_device *child(int parent, unsigned index)
{
    struct scenario *scenario = scenario_now();
    for (size_t i = 0; i < scenario->device_count; i++) {
        if (scenario->devices[i].parent == parent && index-- == 0)
            return &scenario->devices[i];
    }
    return NULL;
}

static int number(const struct nvml_device *device)
{
    return (int)(device - scenario_now()->devices);
}

/* Like the real library, a slice answers for its whole card where it has no sensor of its own. */
static struct nvml_device *card_of(struct nvml_device *device)
{
    return device->parent < 0 ? device : &scenario_now()->devices[device->parent];
}

static unsigned enter(const struct nvml_device *device)
{
    delay(scenario_now()->call_delay_s);
    crash_if(scenario_now()->call_crashes);
    return starts ? device->error : NV_ERROR_UNINITIALIZED;
}

/* The body of a call that fails as the scenario says, or else has one effect. */
#define ANSWER(own_error, effect)           \
    unsigned status = enter(device);        \
    if (!status && !(status = (own_error))) \
        (effect);                           \
    return status

#define UNLESS_MIG (in_mig_mode(device) ? NV_ERROR_NOT_SUPPORTED : 0)
#define ONLY_SLICES (device->parent < 0 ? NV_ERROR_NOT_SUPPORTED : 0)

unsigned VERSIONED(nvmlInit, _v2)(void)
{
    const struct scenario *scenario = scenario_now();
    delay(scenario->init_delay_s);
    crash_if(scenario->init_crashes);
    unsigned status = scenario->record_bytes ? scenario->init_error : NV_ERROR_DRIVER_NOT_LOADED;
    starts += !status;
    return status;
}

unsigned VERSIONED(nvmlDeviceGetCount, _v2)(unsigned *count)
{
    for (*count = 0; child(-1, *count);)
        ++*count;
    return starts ? NV_SUCCESS : NV_ERROR_UNINITIALIZED;
}

unsigned VERSIONED(nvmlDeviceGetHandleByIndex, _v2)(unsigned index, struct nvml_device **device)
{
    *device = child(-1, index);
    return *device ? (*device)->handle_error : NV_ERROR_INVALID_ARGUMENT;
}

unsigned VERSIONED(nvmlDeviceGetPciInfo, _v3)(struct nvml_device *device, struct nvml_pci *pci)
{
    ANSWER(0, *pci = (struct nvml_pci){.bus = card_of(device)->bus});
}

unsigned nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *mw)
{
    ANSWER(device->power_error, *mw = (unsigned)(card_of(device)->watts * 1e3 + 1e-6));
}

unsigned nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory)
{
    ANSWER(0, (memory->total = device->mem_total, memory->used = device->mem_used + RESERVED_BYTES,
               memory->free = memory->total - memory->used));
}

unsigned CLOCK_REASONS(struct nvml_device *device, unsigned long long *reasons)
{
    ANSWER(0, *reasons = card_of(device)->reasons);
}

static unsigned list(struct nvml_device *device, unsigned which, unsigned *count, void *records)
{
    unsigned status = enter(device), room = *count;
    if (status)
        return status;
    const struct scenario *scenario = scenario_now();
    *count = 0;
    for (size_t i = 0; i < scenario->process_count; i++) {
        const struct process *process = &scenario->processes[i];
        if (process->device != (unsigned)number(device) || !(process->lists & which))
            continue;
        unsigned long long record[4] = {process->pid, process->bytes, ~0ULL, 0};
        if (*count < room)
            memcpy((char *)records + (size_t)*count * RECORD_BYTES, record, RECORD_BYTES);
        ++*count;
    }
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : NV_SUCCESS;
}

unsigned VERSIONED(nvmlDeviceGetComputeRunningProcesses, _v3)(struct nvml_device *device,
                                                              unsigned *count, void *records)
{
    return list(device, LIST_COMPUTE, count, records);
}

#ifndef OLD_DRIVER
static bool in_mig_mode(const struct nvml_device *device)
{
    return device->parent >= 0 || child(number(device), 0);
}

unsigned nvmlDeviceGetGraphicsRunningProcesses_v2(struct nvml_device *device, unsigned *count,
                                                  void *records)
{
    return list(device, LIST_GRAPHICS, count, records);
}

unsigned nvmlDeviceGetMPSComputeRunningProcesses_v3(struct nvml_device *device, unsigned *count,
                                                    void *records)
{
    return list(device, LIST_MPS, count, records);
}

unsigned nvmlShutdown(void)
{
    delay(scenario_now()->call_delay_s);
    crash_if(scenario_now()->call_crashes);
    return starts-- ? NV_SUCCESS : NV_ERROR_UNINITIALIZED;
}

const char *nvmlErrorString(unsigned status)
{
    if (status == NV_ERROR_LIB_RM_VERSION_MISMATCH)
        return "Driver/library version mismatch";
    return status == NV_ERROR_GPU_IS_LOST ? "GPU is lost" : "Unknown Error";
}

unsigned nvmlDeviceGetUUID(struct nvml_device *device, char *text, unsigned size)
{
    ANSWER(0, snprintf(text, size, "%s", device->uuid));
}

unsigned nvmlDeviceGetName(struct nvml_device *device, char *text, unsigned size)
{
    ANSWER(0, snprintf(text, size, "%s", device->name));
}

unsigned nvmlDeviceGetMinorNumber(struct nvml_device *device, unsigned *minor)
{
    ANSWER(0, *minor = card_of(device)->minor);
}

unsigned nvmlDeviceGetTotalEnergyConsumption(struct nvml_device *device, unsigned long long *mj)
{
    ANSWER(device->energy_error,
           *mj = (unsigned long long)(scenario_joules(card_of(device)) * 1e3));
}

unsigned nvmlDeviceGetFieldValues(struct nvml_device *device, int count, struct nvml_field *fields)
{
    unsigned status = enter(device);
    for (struct nvml_field *field = fields; !status && field < fields + count; field++) {
        bool power = field->id == NV_FI_DEV_POWER_AVERAGE || field->id == NV_FI_DEV_POWER_INSTANT;
        double watts = field->scope == NV_POWER_SCOPE_GPU ? device->watts : device->counter_watts;
        field->status = power ? NV_SUCCESS : NV_ERROR_NOT_SUPPORTED;
        field->type = NV_VALUE_TYPE_UNSIGNED_INT;
        field->value.u64 = ~0ULL;
        field->value.u32 = (unsigned)(watts * 1e3 + 1e-6);
    }
    return status;
}

unsigned nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *rates)
{
    ANSWER(UNLESS_MIG, (rates->gpu = device->util, rates->memory = device->mem_util));
}

unsigned nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    ANSWER(memory->version == NV_MEMORY_V2 ? 0 : NV_ERROR_ARGUMENT_VERSION_MISMATCH,
           (memory->total = device->mem_total, memory->used = device->mem_used,
            memory->reserved = RESERVED_BYTES,
            memory->free = memory->total - memory->used - memory->reserved));
}

unsigned nvmlDeviceGetTemperature(struct nvml_device *device, unsigned sensor, unsigned *celsius)
{
    ANSWER(sensor == NV_TEMPERATURE_GPU ? 0 : NV_ERROR_INVALID_ARGUMENT,
           *celsius = card_of(device)->temperature_c);
}

unsigned nvmlDeviceGetClockInfo(struct nvml_device *device, unsigned clock, unsigned *mhz)
{
    ANSWER(clock == NV_CLOCK_SM ? 0 : NV_ERROR_NOT_SUPPORTED, *mhz = card_of(device)->clock_mhz);
}

unsigned nvmlDeviceGetAccountingMode(struct nvml_device *device, unsigned *mode)
{
    ANSWER(UNLESS_MIG, *mode = device->accounting);
}

unsigned nvmlDeviceGetAccountingPids(struct nvml_device *device, unsigned *count, unsigned *pids)
{
    unsigned status = enter(device), room = *count;
    if (status || !device->accounting)
        return status ? status : NV_ERROR_NOT_SUPPORTED;
    const struct scenario *scenario = scenario_now();
    *count = 0;
    for (size_t i = 0; i < scenario->process_count; i++) {
        if (scenario->processes[i].device == (unsigned)number(device) && (*count)++ < room)
            pids[*count - 1] = scenario->processes[i].pid;
    }
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : NV_SUCCESS;
}

unsigned nvmlDeviceGetAccountingStats(struct nvml_device *device, unsigned pid,
                                      struct nvml_accounting *stats)
{
    unsigned status = enter(device);
    const struct scenario *scenario = scenario_now();
    for (size_t i = 0; !status && i < scenario->process_count; i++) {
        const struct process *process = &scenario->processes[i];
        if (process->device != (unsigned)number(device) || process->pid != pid)
            continue;
        *stats = (struct nvml_accounting){.max_bytes = process->max_bytes,
                                          .start_unix_us = process->start_unix_us,
                                          .running = process->lists != 0};
        return NV_SUCCESS;
    }
    return status ? status : NV_ERROR_NOT_FOUND;
}

unsigned nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending)
{
    ANSWER(0, *current = *pending = in_mig_mode(device));
}

unsigned nvmlDeviceGetMaxMigDeviceCount(struct nvml_device *device, unsigned *count)
{
    ANSWER(0, *count = MIG_SLOTS);
}

unsigned nvmlDeviceGetMigDeviceHandleByIndex(struct nvml_device *device, unsigned index,
                                             struct nvml_device **slice)
{
    *slice = child(number(device), index);
    return *slice ? (*slice)->handle_error : NV_ERROR_NOT_FOUND;
}

unsigned nvmlDeviceGetGpuInstanceId(struct nvml_device *device, unsigned *id)
{
    ANSWER(ONLY_SLICES, *id = device->gpu_instance);
}

unsigned nvmlDeviceGetComputeInstanceId(struct nvml_device *device, unsigned *id)
{
    ANSWER(ONLY_SLICES, *id = device->compute_instance);
}

unsigned nvmlDeviceGetAttributes_v2(struct nvml_device *device, struct nvml_attributes *attributes)
{
    ANSWER(ONLY_SLICES, (attributes->gpu_slices = device->gpu_slices,
                         attributes->compute_slices = device->compute_slices,
                         attributes->memory_mib = device->mem_total >> 20));
}

struct nvml_gpm_sample {
    struct nvml_device *device; /* NULL until it is taken */
    double time_s, sums[GPM_IDS];
};

unsigned nvmlGpmQueryDeviceSupport(struct nvml_device *device, struct nvml_gpm_support *support)
{
    ANSWER(support->version == NV_GPM_SUPPORT_VERSION ? 0 : NV_ERROR_ARGUMENT_VERSION_MISMATCH,
           support->supported = card_of(device)->gpm_known != 0);
}

unsigned nvmlGpmSampleAlloc(struct nvml_gpm_sample **sample)
{
    *sample = calloc(1, sizeof **sample);
    return *sample ? NV_SUCCESS : NV_ERROR_OPERATING_SYSTEM;
}

unsigned nvmlGpmSampleFree(struct nvml_gpm_sample *sample)
{
    free(sample);
    return NV_SUCCESS;
}

/* Leaves a file named for the device beside the scenario's, to show that it was touched. */
static void take_sample(struct nvml_device *device, struct nvml_gpm_sample *sample)
{
    char path[4200];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *sample = (struct nvml_gpm_sample){device, (double)now.tv_sec + (double)now.tv_nsec / 1e9};
    for (unsigned id = 0; id < GPM_IDS; id++)
        sample->sums[id] = scenario_gpm_sum(device, id, sample->time_s);
    snprintf(path, sizeof path, "%s-sampled-%s", getenv("RIG_NVML"), device->uuid);
    FILE *file = fopen(path, "we");
    if (file)
        fclose(file);
}

#define GPM_ERROR (device->gpm_known ? device->gpm_error : NV_ERROR_NOT_SUPPORTED)

unsigned nvmlGpmSampleGet(struct nvml_device *device, struct nvml_gpm_sample *sample)
{
    ANSWER(GPM_ERROR, take_sample(device, sample));
}

unsigned nvmlGpmMigSampleGet(struct nvml_device *device, unsigned instance,
                             struct nvml_gpm_sample *sample)
{
    struct nvml_device *slice;
    for (unsigned i = 0; (slice = child(number(device), i)) && slice->gpu_instance != instance; i++)
        continue;
    ANSWER(slice ? GPM_ERROR : NV_ERROR_INVALID_ARGUMENT, take_sample(slice, sample));
}

/* Samples that are too close together, or in the wrong order, give no true figure: here, 0. */
unsigned nvmlGpmMetricsGet(struct nvml_gpm_request *request)
{
    const struct nvml_gpm_sample *earlier = request->earlier, *later = request->later;
    if (request->version != NV_GPM_METRICS_GET_VERSION)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (!earlier->device || earlier->device != later->device)
        return NV_ERROR_INVALID_ARGUMENT;
    double seconds = later->time_s - earlier->time_s;
    for (unsigned i = 0; i < request->count; i++) {
        unsigned id = request->metrics[i].id;
        bool known = id < GPM_IDS && later->device->gpm_known >> id & 1;
        request->metrics[i].status = known ? NV_SUCCESS : NV_ERROR_NOT_SUPPORTED;
        request->metrics[i].value =
            known && seconds > 0.1 ? (later->sums[id] - earlier->sums[id]) / seconds : 0;
    }
    return NV_SUCCESS;
}
#endif
