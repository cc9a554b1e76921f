#include "report/rounds.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static int add_round(const struct report_round *round, struct region_means **regions, size_t *count)
{
    struct region_result *found = NULL;
    size_t found_count = 0;
    int rc = regions_of_hosts(round->hosts, round->host_count, &found, &found_count);
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < found_count; i++) {
        struct region_means *means = NULL;
        /* Rounds mostly have the same regions in the same order. */
        for (size_t k = 0; !means && k < *count; k++) {
            struct region_means *candidate = &(*regions)[(i + k) % *count];
            means = strcmp(candidate->name, found[i].name) == 0 ? candidate : NULL;
        }
        if (!means && !(means = ARRAY_ADD(*regions, *count))) {
            rc = -ENOMEM;
            break;
        }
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

int region_means_of(const struct report *report, struct region_means **regions, size_t *count)
{
    uint64_t rounds = 0;
    *regions = NULL;
    *count = 0;
    for (size_t i = 0; i < report->round_count; i++) {
        if (!report->rounds[i].counted)
            continue;
        rounds++;
        if (add_round(&report->rounds[i], regions, count) < 0) {
            free(*regions);
            *regions = NULL;
            *count = 0;
            return -ENOMEM;
        }
    }
    for (size_t i = 0; i < *count; i++) {
        struct region_means *means = &(*regions)[i];
        struct spread zeros = {.count = rounds - means->runtime_s.count};
        spread_merge(&means->runtime_s, &zeros);
        if (!means->lacks_energy)
            spread_merge(&means->energy_j, &zeros);
    }
    return 0;
}
