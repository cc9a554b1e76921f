/* NVIDIA GPUs, through NVML. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "source/gpu/access.h"
#include "source/gpu/nvml_cards.h"
#include "source/gpu/nvml_memory.h"
#include "source/gpu/nvml_profile.h"

/* A card or slice of the job's. */
struct watched {
    struct nvml_device *handle;
    bool in_module; /* with a Grace CPU, which its energy counter includes */
    struct gpu_channels channels;
    struct nvml_memory_watch *memory; /* NULL for a divided card */
    struct nvml_profile *profile;     /* likewise, or if the profiler is off */
};

struct state {
    struct nvml nvml;
    struct dcgm *dcgm;
    struct watched *watched;
    size_t count;
};

struct gauge {
    enum metric metric;
    uint64_t scale;
};

static const struct gauge card_gauges[] = {
    {METRIC_POWER, 1000},
    {METRIC_TEMPERATURE, 1000},
    {METRIC_FREQUENCY, 1000},
};

static unsigned read_gpu_scope_power(const struct nvml *nvml, struct nvml_device *device,
                                     unsigned *mw)
{
    static const unsigned ids[] = {NV_FI_DEV_POWER_AVERAGE, NV_FI_DEV_POWER_INSTANT};
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        struct nvml_field field = {.id = ids[i], .scope = NV_POWER_SCOPE_GPU};
        if (NVML_CALL(nvml, fields, device, 1, &field) != NV_SUCCESS || field.status != NV_SUCCESS)
            continue;
        bool wide = field.type == NV_VALUE_TYPE_UNSIGNED_LONG ||
                    field.type == NV_VALUE_TYPE_UNSIGNED_LONG_LONG;
        if (field.type == NV_VALUE_TYPE_UNSIGNED_INT || (wide && field.value.u64 <= UINT_MAX)) {
            *mw = wide ? (unsigned)field.value.u64 : field.value.u32;
            return NV_SUCCESS;
        }
    }
    return NVML_CALL(nvml, power_mw, device, mw);
}

/*
 * Gives NVML's status. All ones, at either width, is its way to say that there is no value.
 * For METRIC_THROTTLED the value is the set of reasons.
 */
static unsigned measure(const struct nvml *nvml, const struct watched *gpu, enum metric metric,
                        struct reading *reading)
{
    unsigned status = NV_ERROR_NOT_SUPPORTED, narrow = 0;
    unsigned long long wide = 0;
    if (metric == METRIC_ENERGY && !gpu->in_module)
        status = NVML_CALL(nvml, energy_mj, gpu->handle, &wide);
    else if (metric == METRIC_POWER && gpu->in_module)
        status = read_gpu_scope_power(nvml, gpu->handle, &narrow);
    else if (metric == METRIC_POWER)
        status = NVML_CALL(nvml, power_mw, gpu->handle, &narrow);
    else if (metric == METRIC_TEMPERATURE)
        status = NVML_CALL(nvml, temperature_c, gpu->handle, NV_TEMPERATURE_GPU, &narrow);
    else if (metric == METRIC_FREQUENCY)
        status = NVML_CALL(nvml, clock_mhz, gpu->handle, NV_CLOCK_SM, &narrow);
    else if (metric == METRIC_THROTTLED)
        status = NVML_CALL(nvml, clock_reasons, gpu->handle, &wide);
    reading->valid = status == NV_SUCCESS && narrow != UINT_MAX && wide != ULLONG_MAX;
    reading->raw = wide | narrow;
    return status;
}

static void add_if_supported(const struct nvml *nvml, struct watched *gpu, struct catalog *catalog,
                             struct gauge gauge)
{
    struct reading reading;
    if (!nvml_unsupported(measure(nvml, gpu, gauge.metric, &reading)))
        gpu_channels_add(&gpu->channels, catalog, gauge.metric, gauge.scale);
}

/* Names the catalog's last device; one of the job's also gets a place in the state. */
static struct watched *watch(struct state *state, struct catalog *catalog, struct device *device,
                             const struct nvml_identity *is)
{
    TEXT_COPY(device->id, is->uuid[0] ? is->uuid : device->pci[0] ? device->pci : device->name);
    if (is->name[0])
        TEXT_COPY(device->model, is->name);
    device->mem_total_bytes = is->mem_total_bytes;
    if (!device->share_num)
        return NULL;
    struct watched *gpu = ARRAY_ADD(state->watched, state->count);
    if (gpu)
        gpu->handle = is->handle;
    catalog->out_of_memory |= !gpu;
    return gpu;
}

static void add_use(struct state *state, struct watched *gpu, const struct nvml_card *card,
                    const struct nvml_slice *slice, const struct source_context *context,
                    struct catalog *catalog)
{
    struct nvml_utilization rates;
    if (!nvml_unsupported(NVML_CALL(&state->nvml, utilization, gpu->handle, &rates))) {
        gpu_channels_add(&gpu->channels, catalog, METRIC_UTIL, 1);
        gpu_channels_add(&gpu->channels, catalog, METRIC_MEM_UTIL, 1);
    }
    gpu->memory = nvml_memory_create(&state->nvml, gpu->handle, &context->job, catalog);
    catalog->out_of_memory |= !gpu->memory;
    if (!(context->profilers & 1U << PROFILER_GPU))
        return;
    if (context->dcgm_url && !state->dcgm)
        state->dcgm = dcgm_create(context->dcgm_url);
    gpu->profile = nvml_profile_create(&state->nvml, card, slice, state->dcgm, context, catalog);
}

static bool is_superchip(const char *model)
{
    return strstr(model, "GH200") || strstr(model, "GB200") || strstr(model, "GB300");
}

static void add_card(struct state *state, const struct nvml_card *card,
                     const struct gpu_unit *units, const struct source_context *context,
                     struct catalog *catalog)
{
    uint32_t share = !card->slice_count && units[0].held;
    for (size_t i = 0; i < card->slice_count; i++)
        share += units[i].held ? card->slices[i].share : 0;
    struct device *device =
        gpu_add_card(catalog, card->number, share, card->slice_count ? card->share_den : 1);
    TEXT_COPY(device->pci, card->pci);
    gpu_place(device, units[0].slurm_index, "nvidia", card->minor);
    struct watched *gpu = watch(state, catalog, device, &card->is);
    if (!gpu)
        return;
    gpu->in_module = is_superchip(card->is.name);
    add_if_supported(&state->nvml, gpu, catalog, (struct gauge){METRIC_ENERGY, 1000});
    for (size_t i = 0; i < ARRAY_LENGTH(card_gauges); i++)
        add_if_supported(&state->nvml, gpu, catalog, card_gauges[i]);
    add_if_supported(&state->nvml, gpu, catalog, (struct gauge){METRIC_THROTTLED, 1});
    if (gpu_channels_have(&gpu->channels, METRIC_THROTTLED))
        gpu_channels_add(&gpu->channels, catalog, METRIC_SLOWED, 1);
    if (!card->slice_count)
        add_use(state, gpu, card, NULL, context, catalog);
    if (card->slice_count == 1 && !card->hides_slices && card->slices[0].gpu_size < card->size)
        text_list_addf(&catalog->warnings,
                       "The job's MIG slice is the only one seen on gpu%u, so it is charged the "
                       "whole card's energy.",
                       card->number);

    for (size_t i = 0; i < card->slice_count; i++) {
        const struct nvml_slice *slice = &card->slices[i];
        if (!units[i].held)
            continue;
        device = gpu_add_part(catalog, slice->number, slice->share);
        gpu_place(device, units[i].slurm_index, "nvidia", card->minor);
        snprintf(device->instance, sizeof device->instance, "%u", slice->gpu_instance);
        if ((gpu = watch(state, catalog, device, &slice->is)))
            add_use(state, gpu, card, slice, context, catalog);
    }
}

static size_t unit_count(const struct nvml_card *card)
{
    return card->slice_count ? card->slice_count : 1;
}

static int add_cards(struct state *state, const struct nvml_cards *found,
                     const struct source_context *context, struct catalog *catalog,
                     struct error *err)
{
    struct gpu_node node = {.vendor = GPU_NVIDIA, .hides_units = found->hides_cards};
    int minors[GPU_MAX_UNITS] = {0};
    for (size_t c = 0; c < found->count; c++) {
        const struct nvml_card *card = &found->cards[c];
        if (node.count + unit_count(card) > GPU_MAX_UNITS)
            return error_set(err, -E2BIG, "more than %d GPUs and slices", GPU_MAX_UNITS);
        node.hides_units |= card->hides_slices;
        for (size_t i = 0; i < unit_count(card); i++) {
            const struct nvml_slice *slice = &card->slices[i];
            minors[node.count] = card->minor;
            node.units[node.count] = (struct gpu_unit){
                .id = card->slice_count ? slice->is.uuid : card->is.uuid,
                .card_id = card->slice_count ? card->is.uuid : NULL,
                .model = card->is.name,
                .card = (unsigned)c,
                .slurm_index = (unsigned)(card->number + node.count - c),
                .instance = slice->gpu_instance,
                .compute_instance = slice->compute_instance,
                .accessible = card->slice_count || !card->hides_slices,
            };
            node.count++;
        }
    }
    gpu_check_access(&node, &context->root, "nvidia", minors);
    gpu_select_for_catalog(&node, context, catalog);
    for (size_t c = 0, unit = 0; c < found->count; unit += unit_count(&found->cards[c++]))
        add_card(state, &found->cards[c], &node.units[unit], context, catalog);
    return catalog->out_of_memory ? error_no_memory(err) : 0;
}

static void close_nvml(void *opaque)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        nvml_memory_destroy(state->watched[i].memory);
        nvml_profile_destroy(state->watched[i].profile);
    }
    dcgm_destroy(state->dcgm);
    nvml_unload(&state->nvml);
    free(state->watched);
    free(state);
}

static int explain_failure(int rc, const struct sysroot *root, struct catalog *catalog)
{
    if (rc == -ENODEV && !nvml_cards_in_kernel(root))
        return rc;
    catalog->unseen |= 1U << DEVICE_GPU;
    TEXT_COPY(catalog->remedy,
              "Check that nvidia-smi works here, and that the driver's libnvidia-ml.so.1 is on "
              "the library path (in a container: apptainer --nv, docker --gpus)");
    return rc == -ENODEV ? -EIO : rc;
}

/*
 * The loader's search for a library that is nowhere, and a thread to wait for it on, would be a
 * tenth of what a run costs. A library on the user's own path is always tried.
 */
static bool nvml_present(const struct source_context *context, struct error *err)
{
    /* WSL and Jetson have devices of their own, and nvidia-smi's package can load the driver. */
    static const char *const signs[] = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg",
                                        "/dev/nvmap", "/usr/bin/nvidia-smi"};
    bool present = source_getenv(context, "LD_LIBRARY_PATH") ||
                   source_getenv(context, "LD_PRELOAD") || nvml_cards_in_kernel(&context->root);
    for (size_t i = 0; !present && i < ARRAY_LENGTH(signs); i++)
        present = access(signs[i], F_OK) == 0;
    if (!present)
        error_format(err, "no NVIDIA driver is installed");
    return present;
}

static int open_nvml(const struct source_context *context, struct catalog *catalog, void **opened,
                     struct error *err)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory(err);
    struct nvml_cards found = {0};
    int rc = nvml_load(&state->nvml, err);
    if (rc == 0)
        rc = nvml_cards_find(&state->nvml, &context->root, &found, catalog, err);
    if (rc == 0 && !found.count && !found.hides_cards)
        rc = error_set(err, -ENODEV, "NVML lists no GPU");
    if (rc == 0)
        rc = add_cards(state, &found, context, catalog, err);
    free(found.cards);
    if (rc < 0) {
        close_nvml(state);
        return explain_failure(rc, &context->root, catalog);
    }
    *opened = state;
    return 0;
}

static void read_metric(const struct nvml *nvml, const struct watched *gpu, enum metric metric,
                        struct reading *out)
{
    struct reading reading = {0};
    if (gpu_channels_have(&gpu->channels, metric))
        measure(nvml, gpu, metric, &reading);
    gpu_channels_put(&gpu->channels, out, metric, reading);
}

static void read_throttling(const struct nvml *nvml, const struct watched *gpu, struct reading *out)
{
    struct reading reasons = {0};
    if (gpu_channels_have(&gpu->channels, METRIC_THROTTLED))
        measure(nvml, gpu, METRIC_THROTTLED, &reasons);
    gpu_channels_put(&gpu->channels, out, METRIC_THROTTLED,
                     (struct reading){(reasons.raw & NV_THROTTLING_REASONS) != 0, reasons.valid});
    gpu_channels_put(&gpu->channels, out, METRIC_SLOWED,
                     (struct reading){(reasons.raw & NV_SLOWING_REASONS) != 0, reasons.valid});
}

static void read_nvml(void *opaque, struct reading *out)
{
    const struct state *state = opaque;
    /* Energy first, so that every card's is close to the moment that the readings are given. */
    for (size_t i = 0; i < state->count; i++)
        read_metric(&state->nvml, &state->watched[i], METRIC_ENERGY, out);
    for (size_t i = 0; i < state->count; i++) {
        const struct watched *gpu = &state->watched[i];
        for (size_t g = 0; g < ARRAY_LENGTH(card_gauges); g++)
            read_metric(&state->nvml, gpu, card_gauges[g].metric, out);
        read_throttling(&state->nvml, gpu, out);
        struct nvml_utilization rates;
        if (gpu_channels_have(&gpu->channels, METRIC_UTIL) &&
            NVML_CALL(&state->nvml, utilization, gpu->handle, &rates) == NV_SUCCESS) {
            gpu_channels_put(&gpu->channels, out, METRIC_UTIL,
                             (struct reading){rates.gpu, rates.gpu <= 100});
            gpu_channels_put(&gpu->channels, out, METRIC_MEM_UTIL,
                             (struct reading){rates.memory, rates.memory <= 100});
        }
        if (gpu->memory)
            nvml_memory_read(gpu->memory, out);
        if (gpu->profile)
            nvml_profile_read(gpu->profile, out);
    }
}

static void poll_nvml(void *opaque)
{
    const struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        if (state->watched[i].memory)
            nvml_memory_poll(state->watched[i].memory);
    }
}

const struct source_ops source_nvml = {
    .name = "nvml",
    .unseen_if_silent = 1U << DEVICE_GPU,
    .summary = "NVIDIA GPUs",
    .own_thread = true,
    .present = nvml_present,
    .open = open_nvml,
    .read = read_nvml,
    .poll = poll_nvml,
    .close = close_nvml,
};
