/* Intel's discrete GPUs, through the hwmon devices of i915 and xe. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "source/file_set.h"
#include "source/gpu/access.h"
#include "source/gpu/channels.h"
#include "source/gpu/drm.h"

static const struct drm_vendor intel = {0x8086, {"i915", "xe"}};

/* A card of the job's. */
struct watched {
    struct gpu_channels channels;
    struct file_set *energy_file, *temperature_file;
    struct reading energy;
    int power_state_fd;
    bool asleep;
};

struct state {
    struct watched *watched;
    size_t count;
};

/* An integrated GPU sits on bus 0 and has no hwmon: the CPU package's meter covers it. */
static int list_discrete(const struct sysroot *root, struct drm_card **cards, size_t *count)
{
    int rc = drm_list(root, &intel, cards, count);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        const struct drm_card *card = &(*cards)[i];
        if (card->hwmon[0] || (card->pci[0] && !text_after(card->pci, "0000:00:")))
            (*cards)[kept++] = *card;
    }
    *count = kept;
    return rc;
}

static bool intel_present(const struct source_context *context, struct error *err)
{
    struct drm_card *cards;
    size_t count;
    int rc = list_discrete(&context->root, &cards, &count);
    free(cards);
    if (rc == 0 && !count)
        error_format(err, "no discrete Intel GPU in %s/class/drm", context->root.sys);
    return rc < 0 || count;
}

/* Opens sensor 1, the whole card's, or else sensor 2, which in xe is the package's. */
static int add_sensor(const struct sysroot *root, const struct drm_card *card, const char *kind,
                      struct file_set *set, char path[PATH_MAX])
{
    int rc = -ENOENT;
    for (int number = 1; card->hwmon[0] && rc == -ENOENT && number <= 2; number++) {
        rc = sysroot_path(root, path, "/sys/%s/%s%d_input", card->hwmon, kind, number);
        if (rc == 0)
            rc = file_set_add(set, path);
    }
    return rc;
}

static int watch(struct state *state, const struct sysroot *root, const struct drm_card *card,
                 struct catalog *catalog, struct error *err)
{
    struct watched *gpu = ARRAY_ADD(state->watched, state->count);
    if (!gpu)
        return error_no_memory(err);
    gpu->power_state_fd = drm_open_power_state(root, card);
    gpu->energy_file = file_set_create();
    gpu->temperature_file = file_set_create();
    if (!gpu->energy_file || !gpu->temperature_file)
        return error_no_memory(err);
    char path[PATH_MAX];
    int rc = add_sensor(root, card, "energy", gpu->energy_file, path);
    if (rc == -EACCES || rc == -EPERM) {
        TEXT_COPY(catalog->remedy, "Ask the administrator to make the file readable");
        return error_set(err, -EACCES, "%s may not be read", path);
    }
    if (rc == 0)
        gpu_channels_add(&gpu->channels, catalog, METRIC_ENERGY, 1);
    if (add_sensor(root, card, "temp", gpu->temperature_file, path) == 0)
        gpu_channels_add(&gpu->channels, catalog, METRIC_TEMPERATURE, 1);
    return 0;
}

static unsigned tile_count(const struct drm_card *card)
{
    return card->tiles ? card->tiles : 1;
}

static int add_card(struct state *state, const struct source_context *context,
                    const struct drm_card *card, const struct gpu_unit *units,
                    struct catalog *catalog, struct error *err)
{
    unsigned tiles = tile_count(card), held = 0;
    for (unsigned i = 0; i < tiles; i++)
        held += units[i].held;
    bool whole = held == tiles;
    struct device *device = gpu_add_card(catalog, units->card, whole ? 1 : held, whole ? 1 : tiles);
    const char *card_id = card->pci[0] ? card->pci : card->name;
    TEXT_COPY(device->id, card_id);
    TEXT_COPY(device->pci, card->pci);
    gpu_place(device, units->slurm_index, "renderD", card->render_minor);
    TEXT_COPY(device->model, "Intel GPU");
    int rc = held ? watch(state, &context->root, card, catalog, err) : 0;
    for (unsigned i = 0; !whole && i < tiles; i++) {
        if (!units[i].held)
            continue;
        device = gpu_add_part(catalog, i, 1);
        snprintf(device->id, sizeof device->id, "%s/%u", card_id, i);
    }
    const char *mask = source_getenv(context, "ZE_AFFINITY_MASK");
    if (whole && tiles > 1 && mask && *mask && !source_getenv(context, "ZE_FLAT_DEVICE_HIERARCHY"))
        text_list_addf(&catalog->warnings,
                       "ZE_AFFINITY_MASK was taken to count cards; if it counts tiles, set "
                       "ZE_FLAT_DEVICE_HIERARCHY=FLAT.");
    return rc;
}

static int add_cards(struct state *state, const struct source_context *context,
                     const struct drm_card *cards, size_t count, struct catalog *catalog,
                     struct error *err)
{
    struct gpu_node node = {.vendor = GPU_INTEL};
    int minors[GPU_MAX_UNITS] = {0};
    for (unsigned c = 0; c < count; c++) {
        if (node.count + tile_count(&cards[c]) > GPU_MAX_UNITS)
            return error_set(err, -E2BIG, "more than %d GPUs and tiles", GPU_MAX_UNITS);
        for (unsigned tile = 0; tile < tile_count(&cards[c]); tile++) {
            minors[node.count] = cards[c].render_minor;
            node.units[node.count++] = (struct gpu_unit){
                .card = c, .slurm_index = c, .instance = tile, .accessible = true};
        }
    }
    gpu_check_access(&node, &context->root, "dri/renderD", minors);
    gpu_select_for_catalog(&node, context, catalog);
    int rc = 0;
    for (size_t c = 0, unit = 0; rc == 0 && c < count; unit += tile_count(&cards[c++]))
        rc = add_card(state, context, &cards[c], &node.units[unit], catalog, err);
    return rc == 0 && catalog->out_of_memory ? error_no_memory(err) : rc;
}

static void close_intel(void *opaque)
{
    struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        file_set_destroy(state->watched[i].energy_file);
        file_set_destroy(state->watched[i].temperature_file);
        if (state->watched[i].power_state_fd >= 0)
            close(state->watched[i].power_state_fd);
    }
    free(state->watched);
    free(state);
}

static int open_intel(const struct source_context *context, struct catalog *catalog, void **opened,
                      struct error *err)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory(err);
    struct drm_card *cards;
    size_t count;
    int rc = list_discrete(&context->root, &cards, &count) < 0 ? error_no_memory(err) : 0;
    if (rc == 0)
        rc = count ? add_cards(state, context, cards, count, catalog, err)
                   : error_set(err, -ENODEV, "no discrete Intel GPU");
    free(cards);
    if (rc == 0) {
        *opened = state;
        return 0;
    }
    if (rc != -ENODEV)
        catalog->unseen |= 1U << DEVICE_GPU;
    close_intel(state);
    return rc;
}

/* The driver widens a 32-bit register only when read, which the sampler does often enough. */
static void read_intel(void *opaque, struct reading *out)
{
    const struct state *state = opaque;
    for (size_t i = 0; i < state->count; i++) {
        struct watched *gpu = &state->watched[i];
        /* While the card is off its counter stands still; it is woken only for a first value. */
        gpu->asleep = gpu->energy.valid && drm_is_suspended(gpu->power_state_fd);
        if (!gpu->asleep)
            file_set_read(gpu->energy_file, &gpu->energy);
        gpu_channels_put(&gpu->channels, out, METRIC_ENERGY, gpu->energy);
    }
    for (size_t i = 0; i < state->count; i++) {
        const struct watched *gpu = &state->watched[i];
        struct reading temperature = {0};
        if (!gpu->asleep)
            file_set_read(gpu->temperature_file, &temperature);
        gpu_channels_put(&gpu->channels, out, METRIC_TEMPERATURE, temperature);
    }
}

const struct source_ops source_intel_gpu = {
    .name = "intel_gpu",
    .unseen_if_silent = 1U << DEVICE_GPU,
    .summary = "Intel GPUs",
    .own_thread = true,
    .present = intel_present,
    .open = open_intel,
    .read = read_intel,
    .close = close_intel,
};
