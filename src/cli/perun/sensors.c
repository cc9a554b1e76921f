#include "cli/perun/sensors.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

#define MEGAHERTZ(type) \
    {                   \
        "Hz", 1e6, type \
    }
#define BYTES                \
    {                        \
        "B", 1, PERUN_UINT64 \
    }
#define PERCENT               \
    {                         \
        "%", 1, PERUN_FLOAT32 \
    }
#define MICROJOULES             \
    {                           \
        "J", 1e-6, PERUN_UINT64 \
    }
#define MILLIWATTS              \
    {                           \
        "W", 1e-3, PERUN_UINT32 \
    }

/* With no backend, it is the source's. A core's number or a GPU's name is added to the name. */
static const struct {
    enum device_kind kind;
    enum metric metric;
    struct perun_sensor sensor;
} kinds[] = {
    {DEVICE_CPU, METRIC_ENERGY, {"", "", "cpu", SENSOR_METER, MICROJOULES, 1, "CPU"}},
    {DEVICE_CPU, METRIC_POWER, {"", "", "cpu", SENSOR_METER, MILLIWATTS, 1e3, "CPU"}},
    {DEVICE_DRAM, METRIC_ENERGY, {"", "", "ram", SENSOR_METER, MICROJOULES, 1, "DRAM"}},
    {DEVICE_DRAM, METRIC_POWER, {"", "", "ram", SENSOR_METER, MILLIWATTS, 1e3, "DRAM"}},
    {DEVICE_NODE,
     METRIC_ENERGY,
     {PERUN_REST_SENSOR, "", "other", SENSOR_METER, MICROJOULES, 1, "OTHER"}},
    {DEVICE_NODE,
     METRIC_POWER,
     {PERUN_REST_SENSOR, "", "other", SENSOR_METER, MILLIWATTS, 1e3, "OTHER"}},
    {DEVICE_GPU, METRIC_ENERGY, {"POWER", "", "gpu", SENSOR_METER, MILLIWATTS, 1e3, "GPU"}},
    {DEVICE_GPU, METRIC_POWER, {"POWER", "", "gpu", SENSOR_METER, MILLIWATTS, 1e3, "GPU"}},
    {DEVICE_GPU, METRIC_MEM_USED, {"MEM", "", "gpu", SENSOR_LEVEL, BYTES, 1, "GPU_MEM"}},
    {DEVICE_GPU, METRIC_UTIL, {"UTIL", "", "gpu", SENSOR_LEVEL, PERCENT, 1, "GPU_UTIL"}},
    {DEVICE_GPU,
     METRIC_FREQUENCY,
     {"CLOCK_SM", "", "gpu", SENSOR_LEVEL, MEGAHERTZ(PERUN_UINT32), 1e3}},
    {DEVICE_CORE,
     METRIC_CPU_BUSY,
     {"CPU_USAGE", "psutil", "cpu", SENSOR_BUSY, PERCENT, 1, "CPU_UTIL"}},
    {DEVICE_CORE,
     METRIC_FREQUENCY,
     {"CPU_FREQ", "psutil", "cpu", SENSOR_LEVEL, MEGAHERTZ(PERUN_FLOAT32), 1e3}},
    {DEVICE_SYSTEM,
     METRIC_MEM_USED,
     {"RAM_USAGE", "psutil", "ram", SENSOR_LEVEL, BYTES, 1, "DRAM_MEM"}},
    {DEVICE_SYSTEM,
     METRIC_READ_BYTES,
     {"DISK_READ_BYTES", "psutil", "disk", SENSOR_AMOUNT, BYTES, 1, "DISK_READ"}},
    {DEVICE_SYSTEM,
     METRIC_WRITE_BYTES,
     {"DISK_WRITE_BYTES", "psutil", "disk", SENSOR_AMOUNT, BYTES, 1, "DISK_WRITE"}},
    {DEVICE_NIC,
     METRIC_RX_BYTES,
     {"NET_READ_BYTES", "psutil", "net", SENSOR_AMOUNT, BYTES, 1, "NET_READ"}},
    {DEVICE_NIC,
     METRIC_TX_BYTES,
     {"NET_WRITE_BYTES", "psutil", "net", SENSOR_AMOUNT, BYTES, 1, "NET_WRITE"}},
};

const char *perun_backend_of(const char *source)
{
    /* "nvlm" is how perun spells it. */
    return strcmp(source, "rapl") == 0     ? "powercap_rapl"
           : strcmp(source, "nvml") == 0   ? "nvlm"
           : strcmp(source, "amdgpu") == 0 ? "amdsmi"
                                           : source;
}

static void name_gpu(const char *source, const struct device *device, const char *what, char *name,
                     size_t size)
{
    const char *number = text_after(device->name, "gpu");
    if (strcmp(source, "nvml") == 0 && number)
        snprintf(name, size, "CUDA:%s_%s", number, what);
    else if (strcmp(source, "amdgpu") == 0)
        snprintf(name, size, "ROCM:%s_%s", device->id[0] ? device->id : device->name, what);
    else
        snprintf(name, size, "GPU:%s_%s", device->name, what);
}

static void name_zone(const struct catalog *catalog, const struct device *device,
                      struct perun_sensor *sensor)
{
    unsigned number = 0;
    for (const struct device *earlier = catalog->devices; earlier < device; earlier++)
        number += earlier->kind == device->kind;
    snprintf(sensor->name, sizeof sensor->name, "%s_%u_%s", sensor->device_type, number,
             basename(device->name));
}

bool perun_sensor_of(const struct catalog *catalog, const struct channel *channel,
                     struct perun_sensor *sensor)
{
    const struct device *device = &catalog->devices[channel->device];
    size_t i = 0;
    while (i < ARRAY_LENGTH(kinds) &&
           (kinds[i].kind != device->kind || kinds[i].metric != channel->metric))
        i++;
    if (i == ARRAY_LENGTH(kinds) || !device->share_num)
        return false;
    *sensor = kinds[i].sensor;
    if (!sensor->backend[0])
        TEXT_COPY(sensor->backend, perun_backend_of(catalog->source));
    if (device->kind == DEVICE_GPU)
        name_gpu(catalog->source, device, kinds[i].sensor.name, sensor->name, sizeof sensor->name);
    else if (device->kind == DEVICE_CORE)
        snprintf(sensor->name, sizeof sensor->name, "%s_%s", kinds[i].sensor.name,
                 device->name + strcspn(device->name, "0123456789"));
    else if (!sensor->name[0])
        name_zone(catalog, device, sensor);
    return true;
}
