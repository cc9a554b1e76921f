/* Merges the regions of several hosts and rounds. */
#include "analysis/regions/regions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct entry {
    const struct region_result *region;
    const struct host_result *host;
    size_t order, first_order; /* its own place in the input, and its name's */
};

static int compare_names(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = strcmp(a->region->name, b->region->name);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static int compare_appearance(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->first_order != b->first_order)
        return a->first_order < b->first_order ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct region_rank *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* A rank appears once in each round. */
static void unite_ranks(struct region_result *region)
{
    if (!region->rank_count)
        return;
    qsort(region->ranks, region->rank_count, sizeof *region->ranks, compare_ranks);
    struct region_rank *kept = region->ranks;
    for (struct region_rank *rank = kept + 1; rank < region->ranks + region->rank_count; rank++) {
        if (rank->rank != kept->rank) {
            *++kept = *rank;
            continue;
        }
        kept->calls += rank->calls;
        kept->runtime_s += rank->runtime_s;
        kept->energy_j += rank->energy_j;
    }
    region->rank_count = (size_t)(kept + 1 - region->ranks);
}

static int merge(const struct entry *first, const struct entry *end, struct region_result *all)
{
    *all = (struct region_result){.gpu_mem_peak_bytes = NAN};
    memcpy(all->name, first->region->name, sizeof all->name);
    for (int kind = 0; kind < REGION_TRAFFICS; kind++)
        all->traffic[kind] = NAN;
    struct mean util = {0}, power = {0};
    double round_s = 0, round_j = NAN;
    for (const struct entry *entry = first; entry < end; entry++) {
        const struct region_result *one = entry->region;
        all->calls += one->calls;
        energy_add(&all->energy, one->energy);
        all->interpolated |= one->interpolated;
        figure_raise(&all->gpu_mem_peak_bytes, one->gpu_mem_peak_bytes);
        mean_add(&util, one->cpu_util_pct, one->runtime_s * entry->host->info.cpu_count);
        for (int kind = 0; kind < REGION_TRAFFICS; kind++)
            figure_add(&all->traffic[kind], one->traffic[kind]);
        spread_merge(&all->call_s, &one->call_s);
        spread_merge(&all->call_j, &one->call_j);
        figure_raise(&round_s, one->runtime_s);
        figure_add(&round_j, energy_joules(one->energy));
        if (entry + 1 == end || entry[1].host->round != entry->host->round) {
            all->runtime_s += round_s;
            if (round_s > 0)
                mean_add(&power, round_j / round_s, round_s);
            round_s = 0;
            round_j = NAN;
        }
        for (size_t i = 0; i < one->rank_count; i++) {
            struct region_rank *rank = ARRAY_ADD(all->ranks, all->rank_count);
            if (!rank)
                return -ENOMEM;
            *rank = one->ranks[i];
        }
    }
    all->power_w = mean_value(power);
    all->cpu_util_pct = mean_value(util);
    unite_ranks(all);
    return 0;
}

int regions_of_hosts(const struct host_result *hosts, size_t count, struct region_result **regions,
                     size_t *region_count)
{
    *regions = NULL;
    *region_count = 0;
    size_t total = 0, filled = 0;
    for (size_t i = 0; i < count; i++)
        total += hosts[i].region_count;
    if (!total)
        return 0;
    struct entry *entries = calloc(total, sizeof *entries);
    if (!entries)
        return -ENOMEM;
    for (const struct host_result *host = hosts; host < hosts + count; host++) {
        for (size_t i = 0; i < host->region_count; i++, filled++)
            entries[filled] = (struct entry){&host->regions[i], host, filled, filled};
    }
    qsort(entries, total, sizeof *entries, compare_names);
    for (size_t i = 1; i < total; i++) {
        if (strcmp(entries[i - 1].region->name, entries[i].region->name) == 0)
            entries[i].first_order = entries[i - 1].first_order;
    }
    qsort(entries, total, sizeof *entries, compare_appearance);

    int rc = 0;
    for (size_t first = 0, end = 0; rc == 0 && first < total; first = end) {
        while (end < total && entries[end].first_order == entries[first].first_order)
            end++;
        struct region_result *region = ARRAY_ADD(*regions, *region_count);
        rc = region ? merge(entries + first, entries + end, region) : -ENOMEM;
    }
    free(entries);
    if (rc < 0) {
        regions_free(*regions, *region_count);
        *regions = NULL;
        *region_count = 0;
    }
    return rc;
}

void regions_free(struct region_result *regions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(regions[i].ranks);
    free(regions);
}
