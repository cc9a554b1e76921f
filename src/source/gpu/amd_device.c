#include "source/gpu/amd_device.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

/* These have a documented meaning whatever the table's version, so they come before it. */
static const struct {
    enum metric metric;
    bool in_hwmon;
    const char *name;
} plain_files[] = {
    {METRIC_POWER, true, "power1_average"},       {METRIC_POWER, true, "power1_input"},
    {METRIC_TEMPERATURE, true, "temp1_input"},    {METRIC_TEMPERATURE, true, "temp2_input"},
    {METRIC_FREQUENCY, true, "freq1_input"},      {METRIC_UTIL, false, "gpu_busy_percent"},
    {METRIC_MEM_UTIL, false, "mem_busy_percent"},
};

static const char *known_model(uint64_t pci_device_id)
{
    switch (pci_device_id) {
    case 0x738C:
        return "AMD Instinct MI100";
    case 0x7408:
    case 0x740C:
        return "AMD Instinct MI250X/MI250";
    case 0x740F:
        return "AMD Instinct MI210";
    case 0x74A0:
        return "AMD Instinct MI300A";
    case 0x74A1:
        return "AMD Instinct MI300X";
    default:
        return "AMD GPU";
    }
}

static void identify(struct amd_device *device)
{
    const struct sysroot *root = device->root;
    const char *folder = device->drm.folder;
    char text[64];
    sysroot_read_u64(root, &device->pci_device_id, "/sys/%s/device", folder);
    sysroot_read_u64(root, &device->mem_total_bytes, "/sys/%s/mem_info_vram_total", folder);
    sysroot_read_text(root, device->serial, sizeof device->serial, "/sys/%s/serial_number", folder);
    sysroot_read_text(root, text, sizeof text, "/sys/%s/product_name", folder);
    TEXT_COPY(device->model, text[0] ? text : known_model(device->pci_device_id));
    sysroot_read_text(root, text, sizeof text, "/sys/%s/unique_id", folder);
    if (text[strspn(text, "0")])
        snprintf(device->id, sizeof device->id, "GPU-%s", text);
    /* Only APUs have a north bridge, and the oldest have no table to tell by. */
    sysroot_read_text(root, text, sizeof text, "/sys/%s/in1_label", device->drm.hwmon);
    device->integrated = strcmp(text, "vddnb") == 0 && device->pci_device_id != 0x74A0;
}

static int add_files(struct amd_device *device)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < ARRAY_LENGTH(plain_files); i++) {
        enum metric metric = plain_files[i].metric;
        const char *folder = plain_files[i].in_hwmon ? device->drm.hwmon : device->drm.folder;
        if (device->has[metric] || !folder[0] ||
            sysroot_path(device->root, path, "/sys/%s/%s", folder, plain_files[i].name) < 0)
            continue;
        /* Some cards have files that they cannot fill. */
        uint64_t value;
        int rc = device->asleep ? 0
                                : sysroot_read_u64(device->root, &value, "/sys/%s/%s", folder,
                                                   plain_files[i].name);
        if (rc == -EOPNOTSUPP || rc == -EINVAL || file_set_add(device->files, path) < 0)
            continue;
        device->has[metric] = true;
        device->file_metrics[device->file_count++] = metric;
    }
    device->has_power_file = device->has[METRIC_POWER];

    if (!(device->memory_file = file_set_create()))
        return -ENOMEM;
    if (sysroot_path(device->root, path, "/sys/%s/mem_info_vram_used", device->drm.folder) < 0 ||
        file_set_add(device->memory_file, path) < 0) {
        file_set_destroy(device->memory_file);
        device->memory_file = NULL;
    }
    return 0;
}

static int open_table(const struct amd_device *device)
{
    return sysroot_open(device->root, "/sys/%s/gpu_metrics", device->drm.folder);
}

static enum amd_table_kind read_table(struct amd_device *device, struct amd_table *table)
{
    unsigned char bytes[AMD_TABLE_MAX_BYTES];
    ssize_t length = device->table_fd < 0 ? 0 : pread(device->table_fd, bytes, sizeof bytes, 0);
    /* A reloaded driver makes new files. */
    int fd = length < 0 ? open_table(device) : -1;
    if (fd >= 0) {
        close(device->table_fd);
        device->table_fd = fd;
        length = pread(fd, bytes, sizeof bytes, 0);
    }
    return amd_table_decode(bytes, length < 0 ? 0 : (size_t)length, table);
}

int amd_device_open(struct amd_device *device, const struct sysroot *root,
                    const struct drm_card *drm)
{
    *device = (struct amd_device){.drm = *drm, .root = root, .files = file_set_create()};
    device->power_state_fd = drm_open_power_state(root, drm);
    device->table_fd = open_table(device);
    device->asleep = drm_is_suspended(device->power_state_fd);
    if (!device->files || add_files(device) < 0)
        return -ENOMEM;
    identify(device);
    if (!device->asleep)
        device->table_kind = read_table(device, &device->table);
    device->integrated |= device->table_kind == AMD_TABLE_INTEGRATED;
    for (size_t metric = 0; metric < AMD_METRICS; metric++)
        device->has[metric] |= device->table.values[metric].valid;
    device->has[METRIC_THROTTLED] |= device->table.cycles.valid;
    device->has[METRIC_SLOWED] |= device->table.cycles.valid;
    if (!device->has_power_file && device->table_fd >= 0 && device->table_kind == AMD_TABLE_NONE)
        device->has[METRIC_POWER] = true; /* the table may yet give it */
    device->values[METRIC_ENERGY] = device->table.values[METRIC_ENERGY];
    amd_device_read_rest(device);
    return 0;
}

void amd_device_use_smi(struct amd_device *device, const struct rocm_smi *smi, uint32_t index)
{
    device->smi = smi;
    device->smi_index = index;
    device->has[METRIC_ENERGY] = rocm_smi_energy(smi, index).valid;
    device->has[METRIC_POWER] |= rocm_smi_power_uw(smi, index).valid;
}

void amd_device_read_energy(struct amd_device *device)
{
    /* While the card is off its counter stands still. */
    if ((device->asleep = drm_is_suspended(device->power_state_fd)))
        return;
    struct amd_table table;
    read_table(device, &table);
    table.values[METRIC_THROTTLED] = amd_table_throttled(&device->table, &table, METRIC_THROTTLED);
    table.values[METRIC_SLOWED] = amd_table_throttled(&device->table, &table, METRIC_SLOWED);
    device->table = table;
    bool from_smi = device->smi && device->has[METRIC_ENERGY];
    device->values[METRIC_ENERGY] =
        from_smi ? rocm_smi_energy(device->smi, device->smi_index) : table.values[METRIC_ENERGY];
}

void amd_device_read_rest(struct amd_device *device)
{
    for (enum metric metric = METRIC_POWER; metric < AMD_METRICS; metric++) {
        struct reading off = {.valid = metric != METRIC_TEMPERATURE};
        device->values[metric] = device->asleep ? off : device->table.values[metric];
    }
    if (device->asleep)
        return;
    struct reading readings[AMD_METRICS] = {0};
    file_set_read(device->files, readings);
    for (size_t i = 0; i < device->file_count; i++) {
        enum metric metric = device->file_metrics[i];
        if (metric == METRIC_FREQUENCY)
            readings[i].raw /= 1000000;
        if (metric == METRIC_UTIL || metric == METRIC_MEM_UTIL)
            readings[i].valid &= readings[i].raw <= 100;
        if (readings[i].valid)
            device->values[metric] = readings[i];
    }
    if (device->smi && device->has[METRIC_POWER] && !device->has_power_file)
        device->values[METRIC_POWER] = rocm_smi_power_uw(device->smi, device->smi_index);
}

struct reading amd_device_memory_used(const struct amd_device *device)
{
    struct reading used = {0};
    if (device->memory_file)
        file_set_read(device->memory_file, &used);
    return used;
}

void amd_device_close(struct amd_device *device)
{
    if (device->table_fd >= 0)
        close(device->table_fd);
    if (device->power_state_fd >= 0)
        close(device->power_state_fd);
    file_set_destroy(device->files);
    file_set_destroy(device->memory_file);
}
