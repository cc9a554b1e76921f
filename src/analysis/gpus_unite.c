/* The ranks of a parallel job may each have a source that lists the same cards. */
#include <stdio.h>
#include <string.h>

#include "analysis/inventory.h"

/* Shares over a common denominator beyond this are rounded. */
#define FINEST_SHARE (UINT32_C(1) << 24)

static bool is_card(const struct unit *unit)
{
    return unit->device.kind == DEVICE_GPU && unit->device.rank == RANK_BEST;
}

static bool sees_all(const struct catalog *catalog)
{
    return !(catalog->unseen & 1U << DEVICE_GPU);
}

static bool are_twin_sources(const struct catalog *a, const struct catalog *b)
{
    return a != b && strcmp(a->source, b->source) == 0;
}

/* A source that may not ask for a card's UUID gives its PCI address as the id. */
static bool is_same_card(const struct device *a, const struct device *b)
{
    if (a->id[0] && strcmp(a->id, b->id) == 0)
        return true;
    return a->pci[0] && strcmp(a->pci, b->pci) == 0 &&
           (strcmp(a->id, a->pci) == 0 || strcmp(b->id, b->pci) == 0);
}

/* What is left is neither counted nor shown. */
static void drop(struct unit *unit)
{
    *unit =
        (struct unit){.device = {.kind = DEVICE_DETAIL, .share_den = 1}, .catalog = unit->catalog};
}

static int64_t measured_ns(const struct tally *tally)
{
    return tally ? tally->measured_ns : -1;
}

/* Of two witnesses of a quantity, the one that saw more of the run is kept. */
static void take_readings(struct unit *kept, const struct unit *copy)
{
    bool both_hold = kept->device.share_num && copy->device.share_num;
    for (int metric = 0; metric < METRIC_UNKNOWN; metric++) {
        if (measured_ns(copy->tallies[metric]) > measured_ns(kept->tallies[metric]))
            kept->tallies[metric] = copy->tallies[metric];
    }
    /* Each source takes the other's processes for strangers, so only the device's figure holds. */
    if (both_hold && tally_max(kept->tallies[METRIC_OTHER_MEM_PEAK]) > 0)
        kept->tallies[METRIC_JOB_MEM_PEAK] = kept->tallies[METRIC_OTHER_MEM_PEAK] = NULL;
}

static bool holds_undivided(const struct inventory *inventory, const struct unit *card)
{
    EACH_UNIT (part, inventory) {
        if (unit_is_part_of(inventory, part, card))
            return false;
    }
    return card->device.share_num != 0;
}

static uint64_t common_multiple(uint64_t a, uint64_t b)
{
    uint64_t divisor = a;
    for (uint64_t rest = b; rest;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return divisor ? a / divisor * b : 0;
}

static void sum_shares(const struct inventory *inventory, struct unit *card)
{
    uint64_t whole = 1, sum = 0;
    EACH_UNIT (part, inventory) {
        if (unit_is_part_of(inventory, part, card))
            whole = common_multiple(whole, part->device.share_den);
        whole = whole && whole < FINEST_SHARE ? whole : FINEST_SHARE;
    }
    EACH_UNIT (part, inventory) {
        if (!unit_is_part_of(inventory, part, card))
            continue;
        part->device.share_num =
            (uint32_t)(part->device.share_num * whole / part->device.share_den);
        sum += part->device.share_num;
    }
    /* Sources that each see one slice alone each charge it the whole card. */
    card->device.share_num = (uint32_t)sum;
    card->device.share_den = (uint32_t)(sum > whole ? sum : whole);
    EACH_UNIT (part, inventory) {
        if (unit_is_part_of(inventory, part, card))
            part->device.share_den = card->device.share_den;
    }
}

static void adopt_part(const struct inventory *inventory, const struct unit *card,
                       struct unit *part)
{
    EACH_UNIT (known, inventory) {
        if (unit_is_part_of(inventory, known, card) && known->catalog != part->catalog &&
            strcmp(known->device.id, part->device.id) == 0) {
            take_readings(known, part);
            drop(part);
            return;
        }
    }
    part->device.parent = (size_t)(card - inventory->units);
}

static void merge_cards(const struct inventory *inventory, struct unit *card, struct unit *copy)
{
    bool undivided = holds_undivided(inventory, card) || holds_undivided(inventory, copy);
    struct device *device = &card->device;
    const struct device *other = &copy->device;
    take_readings(card, copy);
    if (strcmp(device->id, device->pci) == 0)
        TEXT_COPY(device->id, other->id);
    if (!device->model[0])
        TEXT_COPY(device->model, other->model);
    if (other->mem_total_bytes > device->mem_total_bytes)
        device->mem_total_bytes = other->mem_total_bytes;
    if (!sees_all(card->catalog) && sees_all(copy->catalog))
        TEXT_COPY(device->name, other->name);

    EACH_UNIT (part, inventory) {
        bool is_new = unit_is_part_of(inventory, part, copy);
        if (undivided && (is_new || unit_is_part_of(inventory, part, card)))
            drop(part);
        else if (is_new)
            adopt_part(inventory, card, part);
    }
    if (!undivided) {
        sum_shares(inventory, card);
    } else if ((uint64_t)other->share_num * device->share_den >
               (uint64_t)device->share_num * other->share_den) {
        device->share_num = other->share_num;
        device->share_den = other->share_den;
    }
    drop(copy);
}

/* Whether a unit before `end`, of the same kind and card or vendor, has this name. */
static bool is_taken(const struct inventory *inventory, const struct unit *unit,
                     const struct unit *end, const char *name)
{
    for (const struct unit *other = inventory->units; other != end; other++) {
        if (other != unit && other->device.kind == unit->device.kind &&
            strcmp(other->catalog->source, unit->catalog->source) == 0 &&
            strcmp(other->device.name, name) == 0)
            return true;
    }
    return false;
}

static void make_distinct(const struct inventory *inventory, struct unit *unit, const char *stem)
{
    if (!is_taken(inventory, unit, unit, unit->device.name))
        return;
    unsigned number = 0;
    do
        snprintf(unit->device.name, sizeof unit->device.name, "%s%u", stem, number++);
    while (is_taken(inventory, unit, inventory->end, unit->device.name));
}

/* Sources that see only their own cards or slices each number them from 0. */
static void name_apart(const struct inventory *inventory)
{
    EACH_UNIT (card, inventory) {
        if (is_card(card))
            make_distinct(inventory, card, "gpu");
    }
    EACH_UNIT (part, inventory) {
        const char *dot = strrchr(part->device.name, '.');
        if (part->device.kind != DEVICE_GPU_PART || !dot)
            continue;
        char stem[32], name[sizeof part->device.name];
        snprintf(stem, sizeof stem, "%.30s.", inventory->units[part->device.parent].device.name);
        snprintf(name, sizeof name, "%s%s", stem, dot + 1);
        TEXT_COPY(part->device.name, name);
        make_distinct(inventory, part, stem);
    }
}

bool inventory_misses(const struct inventory *inventory, enum device_kind kind)
{
    for (size_t i = 0; i < inventory->catalog_count; i++) {
        const struct catalog *catalog = inventory->catalogs[i];
        bool misses = catalog->unseen & 1U << kind;
        EACH_UNIT (unit, inventory) {
            const struct catalog *twin = unit->catalog;
            misses = misses && !(kind == DEVICE_GPU && are_twin_sources(catalog, twin) &&
                                 twin->state == SOURCE_OK && sees_all(twin));
        }
        if (misses)
            return true;
    }
    return false;
}

void gpus_unite(struct inventory *inventory)
{
    /* A log has a source for each GPU, and its reader has told them apart. */
    if (inventory->options->staggered)
        return;
    bool has_twins = false;
    EACH_UNIT (copy, inventory) {
        for (struct unit *card = inventory->units; card != copy && is_card(copy); card++) {
            if (!is_card(card) || card->catalog == copy->catalog)
                continue;
            has_twins |= are_twin_sources(card->catalog, copy->catalog);
            if (is_same_card(&card->device, &copy->device))
                merge_cards(inventory, card, copy);
        }
    }
    if (has_twins)
        name_apart(inventory);
}
