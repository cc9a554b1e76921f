#include "source/gpu/nvml_api.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/array.h"
#include "base/library.h"

#define SONAME "libnvidia-ml.so.1"
#define AT(call) offsetof(struct nvml_calls, call)

/* Of the process lists _v2 comes first: it tells as much, and early R535 drivers garble _v3. */
static const struct symbol symbols[] = {
    {AT(init), {"nvmlInit_v2", "nvmlInit"}},
    {AT(shutdown), {"nvmlShutdown"}},
    {AT(error_text), {"nvmlErrorString"}},
    {AT(count), {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"}},
    {AT(handle), {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"}},
    {AT(uuid), {"nvmlDeviceGetUUID"}},
    {AT(name), {"nvmlDeviceGetName"}},
    {AT(minor), {"nvmlDeviceGetMinorNumber"}},
    {AT(pci), {"nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo"}},
    {AT(energy_mj), {"nvmlDeviceGetTotalEnergyConsumption"}},
    {AT(power_mw), {"nvmlDeviceGetPowerUsage"}},
    {AT(fields), {"nvmlDeviceGetFieldValues"}},
    {AT(utilization), {"nvmlDeviceGetUtilizationRates"}},
    {AT(memory), {"nvmlDeviceGetMemoryInfo"}},
    {AT(memory_v2), {"nvmlDeviceGetMemoryInfo_v2"}},
    {AT(temperature_c), {"nvmlDeviceGetTemperature"}},
    {AT(clock_mhz), {"nvmlDeviceGetClockInfo"}},
    {AT(clock_reasons),
     {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}},
    {AT(compute_processes),
     {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3",
      "nvmlDeviceGetComputeRunningProcesses"}},
    {AT(graphics_processes),
     {"nvmlDeviceGetGraphicsRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v3",
      "nvmlDeviceGetGraphicsRunningProcesses"}},
    {AT(mps_processes),
     {"nvmlDeviceGetMPSComputeRunningProcesses_v2", "nvmlDeviceGetMPSComputeRunningProcesses_v3",
      "nvmlDeviceGetMPSComputeRunningProcesses"}},
    {AT(accounting_mode), {"nvmlDeviceGetAccountingMode"}},
    {AT(accounting_pids), {"nvmlDeviceGetAccountingPids"}},
    {AT(accounting), {"nvmlDeviceGetAccountingStats"}},
    {AT(mig_mode), {"nvmlDeviceGetMigMode"}},
    {AT(mig_slots), {"nvmlDeviceGetMaxMigDeviceCount"}},
    {AT(mig_handle), {"nvmlDeviceGetMigDeviceHandleByIndex"}},
    {AT(gpu_instance), {"nvmlDeviceGetGpuInstanceId"}},
    {AT(compute_instance), {"nvmlDeviceGetComputeInstanceId"}},
    {AT(attributes), {"nvmlDeviceGetAttributes_v2"}},
    {AT(gpm_support), {"nvmlGpmQueryDeviceSupport"}},
    {AT(gpm_allocate), {"nvmlGpmSampleAlloc"}},
    {AT(gpm_free), {"nvmlGpmSampleFree"}},
    {AT(gpm_sample), {"nvmlGpmSampleGet"}},
    {AT(gpm_mig_sample), {"nvmlGpmMigSampleGet"}},
    {AT(gpm_metrics), {"nvmlGpmMetricsGet"}},
};

int nvml_load(struct nvml *nvml, struct error *err)
{
    if (!library_load(SONAME, symbols, ARRAY_LENGTH(symbols), &nvml->calls))
        return error_set(err, -ENODEV, "%s", dlerror());
    if (!nvml->calls.init || !nvml->calls.count || !nvml->calls.handle)
        return error_set(err, -EIO, SONAME " lacks the calls that list GPUs");
    unsigned status = nvml->calls.init();
    nvml->started = status == NV_SUCCESS;
    if (nvml->started)
        return 0;
    error_format(err, "NVML did not start: %s (error %u)", nvml_status_text(nvml, status), status);
    if (status == NV_ERROR_DRIVER_NOT_LOADED || status == NV_ERROR_LIBRARY_NOT_FOUND)
        return -ENODEV;
    return status == NV_ERROR_NO_PERMISSION || status == NV_ERROR_OPERATING_SYSTEM ? -EACCES : -EIO;
}

void nvml_unload(struct nvml *nvml)
{
    if (nvml->started && nvml->calls.shutdown)
        nvml->calls.shutdown();
    *nvml = (struct nvml){0};
}

const char *nvml_status_text(const struct nvml *nvml, unsigned status)
{
    const char *text = nvml->calls.error_text ? nvml->calls.error_text(status) : NULL;
    return text ? text : "no reason given";
}

bool nvml_unsupported(unsigned status)
{
    return status == NV_ERROR_NOT_SUPPORTED || status == NV_ERROR_FUNCTION_NOT_FOUND ||
           status == NV_ERROR_NO_PERMISSION || status == NV_ERROR_INVALID_ARGUMENT ||
           status == NV_ERROR_ARGUMENT_VERSION_MISMATCH;
}

unsigned nvml_read_memory(const struct nvml *nvml, struct nvml_device *device,
                          struct nvml_memory *memory)
{
    struct nvml_memory_v2 v2 = {.version = NV_MEMORY_V2};
    unsigned status = NVML_CALL(nvml, memory_v2, device, &v2);
    *memory = (struct nvml_memory){.total = v2.total, .free = v2.free, .used = v2.used};
    return nvml_unsupported(status) ? NVML_CALL(nvml, memory, device, memory) : status;
}
