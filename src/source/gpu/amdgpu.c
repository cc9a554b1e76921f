/* AMD GPUs, through amdgpu's files in sysfs. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/gpu/amd_layout.h"
#include "source/gpu/profile.h"

static const struct drm_vendor amd = {0x1002, {"amdgpu"}};

/* A card of the job's, or a part of one. */
struct watched {
    struct amd_device *device;
    int partition;   /* -1 if it is the whole device */
    uint64_t gpu_id; /* 0 if its processes are not followed */
    struct gpu_channels channels;
    struct gpu_memory memory;
    struct gpu_profile profile;
    struct reading link_bytes[2]; /* when it was last profiled */
};

struct state {
    const struct source_context *context;
    struct amd_device *devices;
    size_t device_count;
    struct watched *watched;
    size_t count;
    struct rocm_smi smi;
};

static bool amdgpu_present(const struct source_context *context, struct error *err)
{
    struct drm_card *cards;
    size_t count;
    int rc = drm_list(&context->root, &amd, &cards, &count);
    free(cards);
    if (rc == 0 && !count)
        error_format(err, "no AMD GPU in %s/class/drm", context->root.sys);
    return rc < 0 || count;
}

static void add_metric(struct watched *gpu, struct catalog *catalog, enum metric metric)
{
    if (!gpu->device->has[metric])
        return;
    uint64_t scale = metric == METRIC_ENERGY ? 1000000 : metric == METRIC_FREQUENCY ? 1000 : 1;
    struct channel *channel = gpu_channels_add(&gpu->channels, catalog, metric, scale);
    if (metric == METRIC_ENERGY)
        channel->scale_den = AMD_ENERGY_UNITS_PER_J;
}

static void add_conditions(struct watched *gpu, struct catalog *catalog)
{
    add_metric(gpu, catalog, METRIC_TEMPERATURE);
    add_metric(gpu, catalog, METRIC_FREQUENCY);
    add_metric(gpu, catalog, METRIC_THROTTLED);
    add_metric(gpu, catalog, METRIC_SLOWED);
}

static void add_use(const struct state *state, struct watched *gpu, const struct amd_unit *unit,
                    struct catalog *catalog)
{
    gpu->gpu_id = kfd_lists_processes(gpu->device->root) ? unit->gpu_id : 0;
    if (unit->is_partition) {
        gpu->partition = (int)unit->part;
        if (gpu->device->table.partition_util[unit->part].valid)
            gpu_channels_add(&gpu->channels, catalog, METRIC_UTIL, 1);
    } else {
        add_metric(gpu, catalog, METRIC_UTIL);
        add_metric(gpu, catalog, METRIC_MEM_UTIL);
    }
    bool total = unit->is_partition ? gpu->gpu_id != 0 : amd_device_has_memory(gpu->device);
    gpu_memory_add_channels(&gpu->memory, &gpu->channels, catalog, total, gpu->gpu_id != 0);
    gpu_profile_init(&gpu->profile, state->context, catalog);
}

static struct watched *watch(struct state *state, struct amd_device *device)
{
    struct watched *gpu = ARRAY_ADD(state->watched, state->count);
    if (gpu)
        *gpu = (struct watched){.device = device, .partition = -1};
    return gpu;
}

static const char *id_of(const struct amd_device *device)
{
    return device->id[0] ? device->id : device->drm.pci[0] ? device->drm.pci : device->drm.name;
}

static int add_part(struct state *state, const struct amd_unit *unit, struct catalog *catalog)
{
    struct device *part = gpu_add_part(catalog, unit->part, 1);
    char id[sizeof part->id];
    snprintf(id, sizeof id, "%s/%u", id_of(unit->device), unit->part);
    TEXT_COPY(part->id, unit->is_partition ? id : id_of(unit->device));
    TEXT_COPY(part->pci, unit->device->drm.pci);
    gpu_place(part, unit->order, "renderD", unit->render_minor);
    part->mem_total_bytes = unit->is_partition ? 0 : unit->device->mem_total_bytes;
    struct watched *gpu = watch(state, unit->device);
    if (!gpu)
        return -ENOMEM;
    if (!unit->is_partition)
        add_conditions(gpu, catalog);
    add_use(state, gpu, unit, catalog);
    return 0;
}

static int add_card(struct state *state, const struct amd_unit *units, struct catalog *catalog)
{
    struct amd_device *meter = units->meter;
    uint32_t held = 0;
    for (size_t i = 0; i < units->parts; i++)
        held += units[i].held;
    struct device *card = gpu_add_card(catalog, units->card, held, units->parts);
    TEXT_COPY(card->id, units->id[0] && !meter->id[0] ? units->id : id_of(meter));
    TEXT_COPY(card->pci, meter->drm.pci);
    gpu_place(card, units->order, "renderD", units->render_minor);
    TEXT_COPY(card->model, meter->model);
    card->mem_total_bytes = meter->mem_total_bytes * (units->is_partition ? 1 : units->parts);
    card->includes_cpu = amd_includes_cpu(meter);
    if (!held)
        return 0;

    uint32_t index;
    if (meter->table_kind == AMD_TABLE_UNKNOWN &&
        rocm_smi_find(&state->smi, meter->drm.pci, (size_t)(meter - state->devices),
                      state->device_count, &index))
        amd_device_use_smi(meter, &state->smi, index);
    struct watched *gpu = watch(state, meter);
    if (!gpu)
        return -ENOMEM;
    if (!units->meterless) {
        add_metric(gpu, catalog, METRIC_ENERGY);
        add_metric(gpu, catalog, METRIC_POWER);
    }
    add_conditions(gpu, catalog);
    if (units->parts == 1) {
        add_use(state, gpu, units, catalog);
        return 0;
    }
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < units->parts; i++)
        rc = units[i].held ? add_part(state, &units[i], catalog) : 0;
    return rc;
}

static int open_devices(struct state *state)
{
    struct drm_card *cards;
    size_t count;
    int rc = drm_list(&state->context->root, &amd, &cards, &count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        struct amd_device *device = ARRAY_ADD(state->devices, state->device_count);
        rc = device ? amd_device_open(device, &state->context->root, &cards[i]) : -ENOMEM;
    }
    free(cards);
    return rc;
}

static int add_cards(struct state *state, struct catalog *catalog, struct error *err)
{
    size_t separate = 0;
    for (size_t i = 0; i < state->device_count; i++)
        separate += !state->devices[i].integrated;
    if (!separate)
        return error_set(err, -ENODEV, "%s",
                         state->device_count ? "the AMD GPU is inside the CPU package and its meter"
                                             : "no AMD GPU");
    struct amd_layout *layout = calloc(1, sizeof *layout);
    int rc = -ENOMEM;
    if (layout)
        rc = amd_layout_make(layout, state->devices, state->device_count, state->context, catalog);
    for (size_t i = 0; rc == 0 && i < layout->count; i += layout->units[i].parts) {
        if (!layout->units[i].device->integrated)
            rc = add_card(state, &layout->units[i], catalog);
    }
    free(layout);
    if (rc == -E2BIG)
        return error_set(err, rc, "more than %d GPUs and partitions", GPU_MAX_UNITS);
    return rc < 0 || catalog->out_of_memory ? error_no_memory(err) : 0;
}

static void close_amdgpu(void *opaque)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++)
        gpu_memory_clear(&state->watched[i].memory);
    for (size_t i = 0; i < state->device_count; i++)
        amd_device_close(&state->devices[i]);
    rocm_smi_unload(&state->smi);
    free(state->watched);
    free(state->devices);
    free(state);
}

static int open_amdgpu(const struct source_context *context, struct catalog *catalog, void **opened,
                       struct error *err)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory(err);
    state->context = context;
    int rc = open_devices(state) < 0 ? error_no_memory(err) : add_cards(state, catalog, err);
    if (rc == 0) {
        *opened = state;
        return 0;
    }
    if (rc != -ENODEV)
        catalog->unseen |= 1U << DEVICE_GPU;
    close_amdgpu(state);
    return rc;
}

static void look_at_memory(const struct state *state, struct watched *gpu, bool must_list)
{
    if (gpu->partition >= 0) {
        /* Only the whole card has a total of its own. */
        if (gpu->gpu_id)
            gpu_memory_note_used(&gpu->memory,
                                 kfd_note_processes(state->context, gpu->gpu_id, &gpu->memory));
    } else if (gpu->gpu_id || gpu_channels_have(&gpu->channels, METRIC_MEM_USED)) {
        bool due = gpu_memory_note_used(&gpu->memory, amd_device_memory_used(gpu->device));
        if (gpu->gpu_id && (due || must_list))
            kfd_note_processes(state->context, gpu->gpu_id, &gpu->memory);
    }
}

/* A card and its parts follow each other, so each device is read once. */
static bool is_first_of_device(const struct state *state, size_t index)
{
    return !index || state->watched[index].device != state->watched[index - 1].device;
}

static double part_of(struct reading percent)
{
    return percent.valid ? (double)percent.raw / 100 : NAN;
}

/* The driver has nothing on the pipes, and of a partition only how busy it is. */
static void read_profile(struct watched *gpu, struct reading *out)
{
    const struct amd_device *device = gpu->device;
    int64_t now_ns = clock_monotonic_ns(), before_ns = gpu->profile.counted_ns;
    bool is_whole = gpu->partition < 0;
    double figures[GPU_FIGURES];
    gpu_figures_clear(figures);
    figures[GPU_ENGINE] = part_of(is_whole ? device->values[METRIC_UTIL]
                                           : device->table.partition_util[gpu->partition]);
    figures[GPU_BANDWIDTH] = is_whole ? part_of(device->values[METRIC_MEM_UTIL]) : NAN;
    for (int i = 0; is_whole && i < 2; i++) {
        struct reading last = gpu->link_bytes[i], now = device->table.link_bytes[i];
        if (before_ns && last.valid && now.valid && now.raw >= last.raw)
            figures[i ? GPU_LINK_TX : GPU_LINK_RX] =
                (double)(now.raw - last.raw) / clock_seconds(now_ns - before_ns);
        gpu->link_bytes[i] = now;
    }
    bool works = gpu_profile_add(&gpu->profile, figures, now_ns);
    gpu->profile.cause = works ? GPU_PROFILING_WORKS : GPU_PROFILING_UNKNOWN;
    gpu_profile_put(&gpu->profile, out);
}

static void read_amdgpu(void *opaque, struct reading *out)
{
    const struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        if (is_first_of_device(state, i))
            amd_device_read_energy(state->watched[i].device);
    }
    for (size_t i = 0; i < state->count; i++) {
        struct watched *gpu = &state->watched[i];
        if (is_first_of_device(state, i))
            amd_device_read_rest(gpu->device);
        if (gpu->partition >= 0)
            gpu_channels_put(&gpu->channels, out, METRIC_UTIL,
                             gpu->device->table.partition_util[gpu->partition]);
        for (enum metric metric = 0; gpu->partition < 0 && metric < AMD_METRICS; metric++)
            gpu_channels_put(&gpu->channels, out, metric, gpu->device->values[metric]);
        look_at_memory(state, gpu, true);
        gpu_memory_report(&gpu->memory, &gpu->channels, out);
        if (gpu_profile_is_wanted(&gpu->profile))
            read_profile(gpu, out);
    }
}

static void poll_amdgpu(void *opaque)
{
    const struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++)
        look_at_memory(state, &state->watched[i], false);
}

const struct source_ops source_amdgpu = {
    .name = "amdgpu",
    .unseen_if_silent = 1U << DEVICE_GPU,
    .summary = "AMD GPUs",
    .own_thread = true,
    .present = amdgpu_present,
    .open = open_amdgpu,
    .read = read_amdgpu,
    .poll = poll_amdgpu,
    .close = close_amdgpu,
};
