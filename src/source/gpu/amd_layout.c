#include "source/gpu/amd_layout.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "source/gpu/access.h"

bool amd_includes_cpu(const struct amd_device *device)
{
    return device->pci_device_id == 0x74A0 || strstr(device->model, "MI300A");
}

static bool is_die(const struct amd_device *device)
{
    return device->pci_device_id == 0x7408 || device->pci_device_id == 0x740C ||
           strstr(device->model, "MI250");
}

/* An MI250X's second die has no meter: the first one's covers both. */
static bool is_silent(const struct amd_device *device)
{
    struct reading power = device->values[METRIC_POWER], energy = device->values[METRIC_ENERGY];
    return !device->asleep && !device->integrated &&
           (power.valid ? power.raw == 0 : !energy.valid || energy.raw == 0);
}

/*
 * With no model to go by, only the whole node's pattern shows pairs: every second device is
 * silent. One pair is no pattern, unless the kernel also gave its second device no power file.
 */
static bool all_look_paired(const struct amd_device *devices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (devices[i].pci_device_id || is_silent(&devices[i]) != (i % 2 == 1) ||
            strcmp(devices[i].model, devices[0].model) != 0 ||
            devices[i].mem_total_bytes != devices[0].mem_total_bytes)
            return false;
    }
    return count % 2 == 0 && (count > 2 || (count == 2 && !devices[1].has_power_file));
}

static bool are_one_card(const struct amd_device *first, const struct amd_device *second)
{
    return is_die(first) && is_die(second) && is_silent(second) &&
           (!is_silent(first) || (first->has_power_file && !second->has_power_file));
}

/* Whether addresses are equal but for the function, where a partition's number goes. */
static bool same_slot(const char *pci, const char *other)
{
    return pci[0] && strlen(pci) == strlen(other) && strncmp(pci, other, strlen(pci) - 1) == 0;
}

static bool is_listed_again(const struct amd_device *device, const struct amd_device *next)
{
    return same_slot(device->drm.pci, next->drm.pci) &&
           (strcmp(device->drm.pci, next->drm.pci) == 0 ||
            (device->id[0] && strcmp(device->id, next->id) == 0));
}

/* From the partition mode; 0 if the device does not say. */
static unsigned partitions_by_mode(const struct amd_device *device)
{
    static const char letters[] = "SDTQ";
    char mode[16];
    sysroot_read_text(device->root, mode, sizeof mode, "/sys/%s/current_compute_partition",
                      device->drm.folder);
    if (strlen(mode) != 3 || strcmp(mode + 1, "PX") != 0)
        return 0;
    if (mode[0] == 'C')
        return amd_includes_cpu(device) ? 6 : AMD_MAX_PARTITIONS;
    const char *at = strchr(letters, mode[0]);
    return at ? (unsigned)(at - letters) + 1 : 0;
}

struct search {
    const struct amd_device *devices;
    size_t count;
    struct kfd_topology kfd;
};

/* Fills in the compute driver's GPUs that belong to a device, by partition number. */
static unsigned match_kfd(const struct search *search, const struct amd_device *device,
                          const struct kfd_gpu *by_part[AMD_MAX_PARTITIONS])
{
    unsigned parts = 0;
    for (size_t i = 0; i < search->kfd.count; i++) {
        const struct kfd_gpu *gpu = &search->kfd.gpus[i];
        bool exact = device->drm.pci[0] && gpu->pci[0]
                         ? strcmp(gpu->pci, device->drm.pci) == 0
                         : gpu->render_minor >= 0 && gpu->render_minor == device->drm.render_minor;
        bool partition = !exact && same_slot(gpu->pci, device->drm.pci);
        /* A virtual machine may be given separate cards as functions of one slot. */
        for (size_t k = 0; partition && k < search->count; k++) {
            const struct amd_device *other = &search->devices[k];
            partition = strcmp(other->drm.pci, gpu->pci) != 0 || is_listed_again(device, other);
        }
        if (!exact && !partition)
            continue;
        unsigned part = exact ? 0 : (unsigned)(gpu->pci[strlen(gpu->pci) - 1] - '0');
        while (part < AMD_MAX_PARTITIONS && by_part[part])
            part++;
        if (part < AMD_MAX_PARTITIONS) {
            by_part[part] = gpu;
            parts = part >= parts ? part + 1 : parts;
        }
    }
    return parts;
}

static unsigned count_partitions(const struct search *search, const struct amd_device *device,
                                 unsigned seen)
{
    const struct kfd_topology *kfd = &search->kfd;
    if (seen && !kfd->forbidden)
        return seen;
    unsigned parts = partitions_by_mode(device);
    /* Models differ in how many partitions the finest mode has; the node's total tells. */
    size_t total = kfd->count + kfd->forbidden;
    if ((!parts || parts > 4) && total && total % search->count == 0 &&
        total / search->count <= AMD_MAX_PARTITIONS)
        parts = (unsigned)(total / search->count);
    return parts > seen ? parts : seen ? seen : 1;
}

/* `entries` is how often the device is listed as a card. */
static int add_units(struct amd_layout *layout, const struct search *search, struct amd_unit model,
                     unsigned entries)
{
    const struct kfd_gpu *by_part[AMD_MAX_PARTITIONS] = {0};
    const struct amd_device *device = model.device;
    unsigned parts = count_partitions(search, device, match_kfd(search, device, by_part));
    if (model.parts == 2)
        parts = 1;
    else if (entries > parts && entries <= AMD_MAX_PARTITIONS)
        parts = entries;
    if (layout->count + parts > GPU_MAX_UNITS)
        return -E2BIG;
    for (unsigned i = 0; i < parts; i++) {
        const struct kfd_gpu *gpu = by_part[i];
        struct amd_unit *unit = &layout->units[layout->count];
        *unit = model;
        if (parts > 1) {
            unit->is_partition = true;
            unit->part = i;
            unit->parts = parts;
        }
        TEXT_COPY(unit->id, device->id);
        if (gpu && gpu->unique_id)
            snprintf(unit->id, sizeof unit->id, "GPU-%016" PRIx64, gpu->unique_id);
        unit->gpu_id = gpu ? gpu->gpu_id : 0;
        unit->render_minor = gpu ? gpu->render_minor : -1;
        if (unit->render_minor < 0 && i == 0)
            unit->render_minor = device->drm.render_minor;
        unit->accessible = gpu || !search->kfd.forbidden;
        size_t last = search->kfd.count + search->kfd.forbidden;
        unit->order = gpu ? gpu->index : (unsigned)(last + layout->count);
        layout->count++;
    }
    return 0;
}

static void select_units(struct amd_layout *layout, const struct source_context *context,
                         struct catalog *catalog, bool hides_units)
{
    struct gpu_node node = {.vendor = GPU_AMD, .count = layout->count, .hides_units = hides_units};
    size_t places[GPU_MAX_UNITS] = {0};
    int minors[GPU_MAX_UNITS] = {0};
    for (size_t i = 0; i < node.count; i++) {
        const struct amd_unit *unit = &layout->units[i];
        for (size_t k = 0; k < node.count; k++) {
            unsigned other = layout->units[k].order;
            places[i] += other < unit->order || (other == unit->order && k < i);
        }
        minors[places[i]] = unit->render_minor;
        node.units[places[i]] = (struct gpu_unit){.id = unit->id,
                                                  .card = unit->card,
                                                  .slurm_index = unit->order,
                                                  .accessible = unit->accessible};
    }
    gpu_check_access(&node, &context->root, "dri/renderD", minors);
    gpu_select_for_catalog(&node, context, catalog);
    for (size_t i = 0; i < layout->count; i++)
        layout->units[i].held = node.units[places[i]].held;
}

int amd_layout_make(struct amd_layout *layout, struct amd_device *devices, size_t count,
                    const struct source_context *context, struct catalog *catalog)
{
    struct search search = {.devices = devices, .count = count};
    int rc = kfd_read_topology(&context->root, &search.kfd);
    bool all_paired = all_look_paired(devices, count);
    unsigned card = 0;
    for (size_t i = 0, taken = 0; rc == 0 && i < count; i += taken) {
        struct amd_device *first = &devices[i];
        struct amd_unit unit = {.device = first, .meter = first, .card = card, .parts = 1};
        card += !first->integrated;
        for (taken = 1; i + taken < count && is_listed_again(first, first + taken);)
            taken++;
        bool pair = taken == 1 && i + 1 < count && (all_paired || are_one_card(first, first + 1));
        unit.parts += pair;
        unit.meterless = !pair && is_die(first) && is_silent(first);
        rc = add_units(layout, &search, unit, (unsigned)taken);
        if (rc == 0 && pair) {
            unit.device = first + taken++;
            unit.part = 1;
            rc = add_units(layout, &search, unit, 1);
        }
    }
    if (rc == 0)
        select_units(layout, context, catalog, search.kfd.forbidden > 0);
    free(search.kfd.gpus);
    return rc;
}
