#include "report/rounds.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

struct round_means round_means_of(const struct report *report)
{
    struct round_means means = {0};
    for (size_t i = 0; i < report->round_count; i++) {
        const struct usage *usage = &report->rounds[i].usage;
        if (!report->rounds[i].counted)
            continue;
        spread_add(&means.runtime_s, usage->runtime_s);
        spread_add(&means.energy_j, energy_joules(usage->total));
        spread_add(&means.power_w, energy_joules(usage->total) / usage->runtime_s);
        for (int k = 0; k < COMPONENT_COUNT; k++)
            spread_add(&means.components_j[k], energy_joules(usage->components[k]));
        means.modelled |= usage->total.basis == BASIS_MODELLED;
    }
    return means;
}

static int add_round(const struct report_round *round, struct region_means_list *regions)
{
    struct region_result *found = NULL;
    size_t found_count = 0;
    int rc = regions_of_hosts(round->hosts, round->host_count, &found, &found_count);
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < found_count; i++) {
        size_t place = text_index_add(&regions->names, found[i].name);
        if (place == LOOKUP_NONE ||
            (place == regions->count && !ARRAY_ADD(regions->items, regions->count))) {
            rc = -ENOMEM;
            break;
        }
        struct region_means *means = &regions->items[place];
        TEXT_COPY(means->name, found[i].name);
        spread_add(&means->runtime_s, found[i].runtime_s);
        spread_add(&means->energy_j, energy_joules(found[i].energy));
        means->lacks_energy |= !found[i].energy.basis;
        means->modelled |= found[i].energy.basis == BASIS_MODELLED;
        means->interpolated |= found[i].interpolated;
    }
    regions_free(found, found_count);
    return rc;
}

int region_means_of(const struct report *report, struct region_means_list *regions)
{
    uint64_t rounds = 0;
    *regions = (struct region_means_list){0};
    for (size_t i = 0; i < report->round_count; i++) {
        if (!report->rounds[i].counted)
            continue;
        rounds++;
        if (add_round(&report->rounds[i], regions) < 0) {
            region_means_clear(regions);
            return -ENOMEM;
        }
    }
    for (size_t i = 0; i < regions->count; i++) {
        struct region_means *means = &regions->items[i];
        struct spread zeros = {.count = rounds - means->runtime_s.count};
        spread_merge(&means->runtime_s, &zeros);
        if (!means->lacks_energy)
            spread_merge(&means->energy_j, &zeros);
    }
    return 0;
}

const struct region_means *region_means_find(const struct region_means_list *regions,
                                             const char *name)
{
    size_t place = text_index_find(&regions->names, name);
    return place == LOOKUP_NONE ? NULL : &regions->items[place];
}

void region_means_clear(struct region_means_list *regions)
{
    free(regions->items);
    text_index_clear(&regions->names);
    *regions = (struct region_means_list){0};
}
