/* From calls to a host's regions: each call alone, then the time that any of them was open. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/net/traffic.h"
#include "analysis/regions/calls.h"
#include "base/array.h"
#include "base/clock.h"

#define MOST_WARNINGS 10

struct measuring {
    const struct inventory *inventory;
    struct curve curve;
    struct traffic traffic;
    struct host_result *result;
    size_t troubled_regions;
};

struct faults {
    uint64_t unended, stray_ends, outside;
};

struct covered {
    int64_t runtime_ns;
    uint64_t uj;
    double busy_ns, capacity_ns, gpu_mem_bytes;
};

/* Sums of the differences from the first value: nearly as exact as a spread, with no division. */
struct sums {
    uint64_t count;
    double first, sum, squares, least, most;
};

static inline void sums_add(struct sums *sums, double value)
{
    if (!sums->count++)
        sums->first = sums->least = sums->most = value;
    sums->sum += value - sums->first;
    sums->squares += (value - sums->first) * (value - sums->first);
    sums->least = value < sums->least ? value : sums->least;
    sums->most = value > sums->most ? value : sums->most;
}

static void add_sums(struct spread *spread, struct sums sums, double scale)
{
    if (!sums.count)
        return;
    double shift = sums.sum / (double)sums.count;
    spread_merge(spread, &(struct spread){sums.count, (sums.first + shift) * scale,
                                          (sums.squares - sums.sum * shift) * scale * scale,
                                          sums.least * scale, sums.most * scale});
}

/* Appends to spans that are in order and apart, joining it to the last where they meet. */
static inline void join(struct call *spans, size_t *count, struct call span)
{
    struct call *last = *count ? &spans[*count - 1] : NULL;
    if (!last || span.begin_ns > last->end_ns)
        spans[(*count)++] = span;
    else if (span.end_ns > last->end_ns)
        last->end_ns = span.end_ns;
}

/* Counts a track's calls, and leaves in it only the spans that they cover. */
static uint64_t measure_calls(const struct measuring *measuring, struct track *track,
                              struct region_result *region, struct faults *faults)
{
    const struct analysis_options *asked = measuring->inventory->options;
    const struct curve *curve = &measuring->curve;
    int64_t from_ns = curve->knots[0].time_ns, to_ns = curve->knots[curve->knot_count - 1].time_ns;
    faults->unended += track_close(track, to_ns);
    faults->stray_ends += track->stray_ends;
    struct sums ns = {0}, uj = {0};
    size_t span_count = 0, hint = 0;
    uint64_t count = 0;
    for (size_t i = 0; i < track->count; i++) {
        struct call call = track->calls[i];
        if (call.begin_ns >= asked->to_ns ||
            (call.end_ns <= asked->from_ns && call.begin_ns < asked->from_ns))
            continue;
        count++;
        if (call.begin_ns > to_ns || call.end_ns < from_ns) {
            faults->outside++;
            continue;
        }
        call.begin_ns = call.begin_ns > from_ns ? call.begin_ns : from_ns;
        call.end_ns = call.end_ns < to_ns ? call.end_ns : to_ns;
        sums_add(&ns, (double)(call.end_ns - call.begin_ns));
        if (curve->basis) {
            uint64_t before_uj = curve_at(curve, call.begin_ns, &hint).uj;
            sums_add(&uj, (double)(int64_t)(curve_at(curve, call.end_ns, &hint).uj - before_uj));
        }
        join(track->calls, &span_count, call);
    }
    track->count = span_count;
    add_sums(&region->call_s, ns, 1e-9);
    add_sums(&region->call_j, uj, 1e-6);
    return count;
}

/* Moves the spans of one track into another. */
static int unite_pair(struct track *to, struct track *from)
{
    struct call *spans = reallocarray(NULL, to->count + from->count + 1, sizeof *spans);
    if (!spans)
        return -ENOMEM;
    size_t count = 0;
    for (size_t a = 0, b = 0; a < to->count || b < from->count;) {
        bool takes_own =
            b == from->count || (a < to->count && to->calls[a].begin_ns <= from->calls[b].begin_ns);
        join(spans, &count, takes_own ? to->calls[a++] : from->calls[b++]);
    }
    free(to->calls);
    free(from->calls);
    to->calls = spans;
    to->count = count;
    from->calls = NULL;
    from->count = 0;
    return 0;
}

/* Into the first, pair by pair, so that many threads cost only their logarithm. */
static int unite(struct track *tracks, size_t count)
{
    for (size_t step = 1; step < count; step *= 2) {
        for (size_t i = 0; i + step < count; i += 2 * step) {
            if (tracks[i + step].count && unite_pair(&tracks[i], &tracks[i + step]) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

static struct covered cover(const struct curve *curve, const struct track *track)
{
    struct covered covered = {.gpu_mem_bytes = NAN};
    size_t hint = 0, level_hint = 0;
    for (size_t i = 0; i < track->count; i++) {
        struct call span = track->calls[i];
        struct curve_point begin = curve_at(curve, span.begin_ns, &hint);
        struct curve_point end = curve_at(curve, span.end_ns, &hint);
        covered.runtime_ns += span.end_ns - span.begin_ns;
        covered.uj += end.uj - begin.uj;
        covered.busy_ns += end.busy_ns - begin.busy_ns;
        covered.capacity_ns += end.capacity_ns - begin.capacity_ns;
        /* Until another level begins, a span touches none that the span before did not. */
        if (curve->level_count && (!i || (level_hint < curve->level_count &&
                                          span.end_ns > curve->levels[level_hint].begin_ns)))
            figure_raise(&covered.gpu_mem_bytes,
                         curve_gpu_memory(curve, span.begin_ns, span.end_ns, &level_hint));
    }
    return covered;
}

static void describe(const struct curve *curve, struct covered covered,
                     struct region_result *region)
{
    region->runtime_s = clock_seconds(covered.runtime_ns);
    region->energy = (struct energy){curve->basis ? covered.uj : 0, curve->basis};
    region->power_w = covered.runtime_ns ? energy_joules(region->energy) / region->runtime_s : NAN;
    region->cpu_util_pct = curve->has_util && covered.capacity_ns > 0
                               ? 100 * figure_clamp(covered.busy_ns / covered.capacity_ns, 0, 1)
                               : NAN;
    region->gpu_mem_peak_bytes = covered.gpu_mem_bytes;
    region->interpolated = region->call_s.mean < clock_seconds(curve->period_ns) * (1 - 1e-9);
}

static void warn_of_region(struct measuring *measuring, const char *name, struct faults faults)
{
    struct text_list *warnings = &measuring->result->warnings;
    if (!(faults.unended || faults.stray_ends || faults.outside) ||
        ++measuring->troubled_regions > MOST_WARNINGS)
        return;
    if (faults.unended)
        text_list_addf(warnings,
                       "Region \"%s\": %llu %s no matching end, and %s counted up to the last "
                       "reading.",
                       name, (unsigned long long)faults.unended,
                       faults.unended == 1 ? "call has" : "calls have",
                       faults.unended == 1 ? "is" : "are");
    if (faults.stray_ends)
        text_list_addf(warnings,
                       "Region \"%s\": %llu %s no matching begin in the same thread, and %s "
                       "ignored.",
                       name, (unsigned long long)faults.stray_ends,
                       faults.stray_ends == 1 ? "end has" : "ends have",
                       faults.stray_ends == 1 ? "is" : "are");
    if (faults.outside)
        text_list_addf(warnings,
                       "Region \"%s\": its time and energy leave out %llu %s made outside the "
                       "time that was measured.",
                       name, (unsigned long long)faults.outside,
                       faults.outside == 1 ? "call" : "calls");
}

/* The tracks are one region's, in order of rank. */
static int measure_region(struct measuring *measuring, struct track *tracks, size_t count,
                          struct region_result *region)
{
    const struct curve *curve = &measuring->curve;
    struct faults faults = {0};
    struct covered covered = {0};
    const struct track *whole = tracks;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t calls = 0;
        for (; end < count && tracks[end].rank == tracks[first].rank; end++)
            calls += measure_calls(measuring, &tracks[end], region, &faults);
        if (!calls)
            continue;
        struct region_rank *rank = ARRAY_ADD(region->ranks, region->rank_count);
        if (!rank || unite(tracks + first, end - first) < 0)
            return -ENOMEM;
        covered = cover(curve, whole = &tracks[first]);
        *rank = (struct region_rank){tracks[first].rank, calls, clock_seconds(covered.runtime_ns),
                                     energy_joules((struct energy){covered.uj, curve->basis})};
        region->calls += calls;
    }
    if (region->rank_count > 1) {
        if (unite(tracks, count) < 0)
            return -ENOMEM;
        covered = cover(curve, whole = tracks);
    }
    describe(curve, covered, region);
    traffic_within(&measuring->traffic, whole->calls, whole->count, region->traffic);
    warn_of_region(measuring, region->name, faults);
    return 0;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    if (a->region != b->region)
        return a->region < b->region ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int measure_regions(struct measuring *measuring, struct calls *calls)
{
    struct host_result *result = measuring->result;
    struct track *tracks = calls->tracks;
    qsort(tracks, calls->track_count, sizeof *tracks, compare_tracks);
    for (size_t first = 0, end = 0; first < calls->track_count; first = end) {
        while (end < calls->track_count && tracks[end].region == tracks[first].region)
            end++;
        struct region_result *region = ARRAY_ADD(result->regions, result->region_count);
        if (!region)
            return -ENOMEM;
        memcpy(region->name, calls->names[tracks[first].region], sizeof region->name);
        if (measure_region(measuring, tracks + first, end - first, region) < 0)
            return -ENOMEM;
        result->region_count -= !region->calls;
    }
    if (measuring->troubled_regions > MOST_WARNINGS)
        text_list_addf(&result->warnings, "Marks are amiss in %zu regions in all.",
                       measuring->troubled_regions);
    return 0;
}

int calls_measure(struct calls *calls, const struct inventory *inventory, const struct load *load,
                  struct host_result *result)
{
    if (calls->out_of_memory)
        return -ENOMEM;
    for (size_t i = 0; i < calls->loss_count; i++) {
        const struct lost_marks *loss = &calls->losses[i];
        if (loss->count)
            text_list_addf(&result->warnings,
                           "%llu region %s lost because %s, so the regions' figures may be wrong.",
                           (unsigned long long)loss->count,
                           loss->count == 1 ? "mark was" : "marks were", loss->reason);
    }
    if (!calls->track_count)
        return 0;
    struct measuring measuring = {.inventory = inventory, .result = result};
    int rc = curve_build(inventory, load, result, &measuring.curve);
    if (rc == 0)
        rc = traffic_build(inventory, result->network, &measuring.traffic);
    if (rc == 0)
        rc = measure_regions(&measuring, calls);
    traffic_clear(&measuring.traffic);
    curve_clear(&measuring.curve);
    return rc;
}
