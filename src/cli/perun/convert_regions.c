/* Regions as perun has them: each rank's calls, and statistics over all calls of all ranks. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/perun/convert.h"

struct round_region {
    struct perun_item *group;
    struct lookup ranks; /* those that have their calls in the group */
    struct spread calls, runtime_s, energy_j, means[COURSE_KINDS];
};

static const char *const mean_names[COURSE_KINDS] = {"POWER", "CPU_UTIL", "DRAM_MEM", "GPU_MEM"};

static struct round_region *find_region(struct perun_tree *tree, struct perun_item *round,
                                        struct round_regions *regions, const char *name)
{
    size_t place = text_index_add(&regions->names, name);
    if (place != regions->count)
        return place < regions->count ? &regions->items[place] : NULL;
    struct round_region *region = ARRAY_ADD(regions->items, regions->count);
    if (region)
        region->group = perun_add_region(tree, perun_group(round, "regions"), name);
    return region;
}

/* The interval of the grid that holds the time, by the index of its end. */
static size_t interval_of(const struct readings *readings, int64_t time_ns)
{
    size_t low = 1, high = readings->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (readings->grid_ns[middle] < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double rate_in(const struct readings *readings, const double *sums, size_t i)
{
    return (sums[i] - sums[i - 1]) / clock_seconds(readings->grid_ns[i] - readings->grid_ns[i - 1]);
}

static void measure_call(struct round_region *region, const struct readings *readings,
                         const struct course *course, struct call call)
{
    size_t first = interval_of(readings, call.begin_ns), last = interval_of(readings, call.end_ns);
    double seconds = clock_seconds(call.end_ns - call.begin_ns);
    double head_s = clock_seconds(readings->grid_ns[first] - call.begin_ns);
    double tail_s = clock_seconds(call.end_ns - readings->grid_ns[last - 1]);
    spread_add(&region->runtime_s, seconds);
    for (int kind = 0; kind < COURSE_KINDS; kind++) {
        const double *sums = course->sums[kind];
        if (!sums)
            continue;
        double mean = rate_in(readings, sums, first);
        if (last > first)
            mean = (mean * head_s + sums[last - 1] - sums[first] +
                    rate_in(readings, sums, last) * tail_s) /
                   seconds;
        if (kind == COURSE_CPU_UTIL)
            mean = figure_clamp(mean / course->cores, 0, 100);
        if (kind == COURSE_ENERGY)
            spread_add(&region->energy_j, mean * seconds);
        spread_add(&region->means[kind], mean);
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const union perun_value *a = left, *b = right;
    return (a->real > b->real) - (a->real < b->real);
}

/* Writes the entry and exit of each call in the window, and tells how many there are. */
static size_t take_calls(struct round_region *region, const struct readings *readings,
                         const struct course *course, struct track *track, union perun_value *pairs)
{
    const struct window *window = &readings->window;
    size_t count = 0;
    track_close(track, window->to_ns);
    for (size_t i = 0; i < track->count; i++) {
        struct call call = track->calls[i];
        call.begin_ns = call.begin_ns > window->from_ns ? call.begin_ns : window->from_ns;
        call.end_ns = call.end_ns < window->to_ns ? call.end_ns : window->to_ns;
        if (call.end_ns < call.begin_ns)
            continue;
        measure_call(region, readings, course, call);
        pairs[2 * count] =
            perun_from_double(PERUN_FLOAT32, clock_seconds(call.begin_ns - window->from_ns));
        pairs[2 * count++ + 1] =
            perun_from_double(PERUN_FLOAT32, clock_seconds(call.end_ns - window->from_ns));
    }
    return count;
}

static void add_rank(struct perun_tree *tree, struct round_region *region, uint32_t rank,
                     struct perun_array calls)
{
    char name[16];
    snprintf(name, sizeof name, "%u", rank);
    perun_add_dataset(tree, perun_group(region->group, "raw_data"), name, PERUN_FLOAT32, calls);
    if (lookup_add(&region->ranks, rank, 0) < 0)
        tree->failure = -ENOMEM;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    if (a->region != b->region)
        return a->region < b->region ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

void perun_convert_regions(struct perun_tree *tree, struct perun_item *round,
                           struct readings *readings, const struct course *course,
                           struct round_regions *regions)
{
    struct calls *calls = &readings->calls;
    if (!calls->track_count || readings->count < 2)
        return;
    qsort(calls->tracks, calls->track_count, sizeof *calls->tracks, compare_tracks);
    struct track *all_end = calls->tracks + calls->track_count;
    for (struct track *first = calls->tracks, *end; first < all_end; first = end) {
        size_t most = 0, count = 0;
        for (end = first; end < all_end && compare_tracks(first, end) == 0; end++)
            most += end->count;
        if (!most)
            continue;
        struct round_region *region =
            find_region(tree, round, regions, calls->names[first->region]);
        union perun_value *pairs = region ? calloc(most, 2 * sizeof *pairs) : NULL;
        if (!pairs) {
            tree->failure = -ENOMEM;
            return;
        }
        for (struct track *track = first; track < end; track++)
            count += take_calls(region, readings, course, track, pairs + 2 * count);
        if (end - first > 1)
            qsort(pairs, count, 2 * sizeof *pairs, compare_pairs);
        if (lookup_find(&region->ranks, first->rank) == LOOKUP_NONE)
            add_rank(tree, region, first->rank, perun_store(tree, pairs, 2 * count));
        spread_add(&region->calls, (double)count);
        free(pairs);
    }
}

void perun_conclude_regions(struct perun_tree *tree, struct round_regions *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        struct round_region *region = &regions->items[i];
        lookup_clear(&region->ranks);
        struct perun_item *metrics = perun_group(region->group, "metrics");
        perun_set_statistics(tree, region->group, "N_RUNS", &region->calls);
        perun_set_statistics(tree, metrics, "RUNTIME", &region->runtime_s);
        perun_set_statistics(tree, metrics, "ENERGY", &region->energy_j);
        for (int kind = 0; kind < COURSE_KINDS; kind++)
            perun_set_statistics(tree, metrics, mean_names[kind], &region->means[kind]);
    }
    free(regions->items);
    text_index_clear(&regions->names);
    *regions = (struct round_regions){0};
}
