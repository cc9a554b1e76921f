#include "source/gpu/nvml_cards.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

#define KERNEL_CARDS "/proc/driver/nvidia/gpus"
#define KERNEL_SLICES "/proc/driver/nvidia/capabilities/gpu%d/mig"
/* Divisible by every number of compute slices that a GPU instance can have. */
#define FINE_PARTS 840U
#define USUAL_CARD_SIZE 7U

static void identify(const struct nvml *nvml, struct nvml_identity *is)
{
    if (NVML_CALL(nvml, uuid, is->handle, is->uuid, sizeof is->uuid - 1) != NV_SUCCESS)
        is->uuid[0] = '\0';
    if (NVML_CALL(nvml, name, is->handle, is->name, sizeof is->name - 1) != NV_SUCCESS)
        is->name[0] = '\0';
    struct nvml_memory memory;
    if (nvml_read_memory(nvml, is->handle, &memory) == NV_SUCCESS)
        is->mem_total_bytes = memory.total;
}

/* From a name that ends in "MIG 3g.20gb" or "MIG 1c.3g.20gb". */
static void size_from_name(struct nvml_slice *slice)
{
    const char *cursor = strstr(slice->is.name, "MIG ");
    uint64_t number;
    for (cursor = cursor ? cursor + 4 : ""; text_scan_u64(&cursor, &number); cursor += 2) {
        if (text_after(cursor, "c."))
            slice->compute_size = (unsigned)number;
        else if (text_after(cursor, "g."))
            slice->gpu_size = (unsigned)number;
        else
            break;
    }
}

static void measure_slice(const struct nvml *nvml, const struct nvml_card *card,
                          struct nvml_slice *slice)
{
    struct nvml_attributes attributes = {0};
    if (NVML_CALL(nvml, attributes, slice->is.handle, &attributes) == NV_SUCCESS) {
        slice->gpu_size = attributes.gpu_slices;
        slice->compute_size = attributes.compute_slices;
    }
    if (!slice->gpu_size)
        size_from_name(slice);
    /* Failing those, memory comes in eighths of the card. */
    uint64_t eighth = card->is.mem_total_bytes / 8;
    if (!slice->gpu_size && eighth)
        slice->gpu_size = (unsigned)((slice->is.mem_total_bytes + eighth / 2) / eighth);
    if (!slice->gpu_size || slice->gpu_size > NVML_MAX_SLICES)
        slice->gpu_size = 1;
    if (!slice->compute_size || slice->compute_size > slice->gpu_size)
        slice->compute_size = slice->gpu_size;
}

/* A GPU instance's number tells its size and place, so the names describe the slicing. */
static size_t slices_in_kernel(const struct sysroot *root, int minor, uint64_t *hash)
{
    size_t count = 0;
    *hash = 0;
    struct text_list instances, inner;
    sysroot_list(root, &instances, "gi", KERNEL_SLICES, minor);
    for (size_t i = 0; i < instances.count; i++) {
        sysroot_list(root, &inner, "ci", KERNEL_SLICES "/%s", minor, instances.items[i]);
        count += inner.count ? inner.count : 1;
        *hash = text_hash(*hash + inner.count, instances.items[i]);
        text_list_clear(&inner);
    }
    text_list_clear(&instances);
    return count;
}

uint64_t nvml_slicing(const struct sysroot *root, const struct device *card)
{
    const char *digits = text_after(card->file, "nvidia");
    uint64_t minor, hash = 0;
    if (digits && text_to_u64(digits, &minor))
        slices_in_kernel(root, (int)minor, &hash);
    return hash;
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The slices share the whole card; but if some are hidden, each gets only its own size. */
static void divide(struct nvml_card *card)
{
    uint32_t total = 0;
    for (size_t i = 0; i < card->slice_count; i++) {
        struct nvml_slice *slice = &card->slices[i];
        unsigned in_instance = slice->compute_size;
        for (size_t k = 0; k < card->slice_count; k++) {
            if (k != i && card->slices[k].gpu_instance == slice->gpu_instance)
                in_instance += card->slices[k].compute_size;
        }
        if (card->hides_slices && in_instance < slice->gpu_size)
            in_instance = slice->gpu_size;
        slice->share = FINE_PARTS * slice->gpu_size * slice->compute_size / in_instance;
        total += slice->share;
    }
    uint32_t whole = FINE_PARTS * card->size;
    card->share_den = card->hides_slices && whole > total ? whole : total;
    uint32_t divisor = card->share_den;
    for (size_t i = 0; i < card->slice_count; i++)
        divisor = common_divisor(divisor, card->slices[i].share);
    if (divisor <= 1)
        return;
    for (size_t i = 0; i < card->slice_count; i++)
        card->slices[i].share /= divisor;
    card->share_den /= divisor;
}

static void find_slices(const struct nvml *nvml, const struct sysroot *root, struct nvml_card *card)
{
    unsigned mode = 0, pending = 0;
    if (NVML_CALL(nvml, mig_mode, card->is.handle, &mode, &pending) != NV_SUCCESS ||
        mode != NV_DEVICE_MIG_ENABLE)
        return;
    if (NVML_CALL(nvml, mig_slots, card->is.handle, &card->size) != NV_SUCCESS || !card->size ||
        card->size > NVML_MAX_SLICES)
        card->size = USUAL_CARD_SIZE;
    for (unsigned i = 0; i < card->size; i++) {
        struct nvml_slice slice = {.number = i};
        unsigned status = NVML_CALL(nvml, mig_handle, card->is.handle, i, &slice.is.handle);
        if (status != NV_SUCCESS) {
            card->hides_slices |= status == NV_ERROR_NO_PERMISSION;
            continue;
        }
        identify(nvml, &slice.is);
        if (NVML_CALL(nvml, gpu_instance, slice.is.handle, &slice.gpu_instance) != NV_SUCCESS)
            slice.gpu_instance = UINT_MAX - i;
        if (NVML_CALL(nvml, compute_instance, slice.is.handle, &slice.compute_instance))
            slice.compute_instance = 0;
        measure_slice(nvml, card, &slice);
        card->slices[card->slice_count++] = slice;
    }
    uint64_t hash;
    card->hides_slices |= slices_in_kernel(root, card->minor, &hash) > card->slice_count;
    divide(card);
}

static void describe(const struct nvml *nvml, const struct text_list *in_kernel,
                     struct nvml_card *card)
{
    identify(nvml, &card->is);
    unsigned minor = 0;
    card->minor = NVML_CALL(nvml, minor, card->is.handle, &minor) == NV_SUCCESS ? (int)minor : -1;
    struct nvml_pci pci = {0};
    if (NVML_CALL(nvml, pci, card->is.handle, &pci) != NV_SUCCESS)
        return;
    snprintf(card->pci, sizeof card->pci, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);

    /* NVML counts in PCI order, but only the cards that it may open. */
    unsigned before = 0;
    bool listed = false;
    for (size_t i = 0; i < in_kernel->count; i++) {
        int order = strcasecmp(in_kernel->items[i], card->pci);
        before += order < 0;
        listed |= order == 0;
    }
    if (listed)
        card->number = before;
}

size_t nvml_cards_in_kernel(const struct sysroot *root)
{
    struct text_list names;
    sysroot_list(root, &names, "", KERNEL_CARDS);
    size_t count = names.count;
    text_list_clear(&names);
    return count;
}

static void note_lost(const struct nvml *nvml, unsigned index, unsigned status,
                      struct catalog *catalog)
{
    size_t used = strlen(catalog->reason);
    snprintf(catalog->reason + used, sizeof catalog->reason - used,
             "%sGPU %u is not measured: %s (error %u)", used ? "; " : "", index,
             nvml_status_text(nvml, status), status);
}

int nvml_cards_find(const struct nvml *nvml, const struct sysroot *root, struct nvml_cards *found,
                    struct catalog *catalog, struct error *err)
{
    unsigned count = 0, status = nvml->calls.count(&count);
    if (status != NV_SUCCESS)
        return error_set(err, -EIO, "NVML cannot count the GPUs: %s (error %u)",
                         nvml_status_text(nvml, status), status);
    struct text_list in_kernel;
    sysroot_list(root, &in_kernel, "", KERNEL_CARDS);
    int rc = 0;
    for (unsigned i = 0; i < count; i++) {
        struct nvml_device *handle = NULL;
        if ((status = nvml->calls.handle(i, &handle)) != NV_SUCCESS) {
            if (status != NV_ERROR_NO_PERMISSION && status != NV_ERROR_OPERATING_SYSTEM)
                note_lost(nvml, i, status, catalog);
            continue;
        }
        struct nvml_card *card = ARRAY_ADD(found->cards, found->count);
        if (!card) {
            rc = error_no_memory(err);
            break;
        }
        card->is.handle = handle;
        card->number = i;
        describe(nvml, &in_kernel, card);
        find_slices(nvml, root, card);
    }
    found->hides_cards = found->count < count || found->count < in_kernel.count;
    text_list_clear(&in_kernel);
    return rc;
}
