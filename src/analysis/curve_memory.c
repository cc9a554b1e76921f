/* The job's GPU memory over time, from the readings that give the run's peak. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/curve.h"

/* The devices of one source are read together, so most of their intervals coincide. */
static int merge_levels(struct curve *curve, const struct tally *tally)
{
    if (!tally || !tally->trace.count)
        return 0;
    const struct trace *trace = &tally->trace;
    struct level *merged = calloc(curve->level_count + trace->count, sizeof *merged);
    if (!merged)
        return -ENOMEM;
    size_t count = 0;
    for (size_t old = 0, next = 0; old < curve->level_count || next < trace->count;) {
        struct level level;
        if (next == trace->count ||
            (old < curve->level_count &&
             curve->levels[old].begin_ns <= trace->stretches[next].begin_ns)) {
            level = curve->levels[old++];
        } else {
            const struct stretch *stretch = &trace->stretches[next++];
            level = (struct level){stretch->begin_ns, stretch->end_ns, 0, stretch->amount};
        }
        struct level *last = count ? &merged[count - 1] : NULL;
        level.reach_ns = last && last->reach_ns > level.end_ns ? last->reach_ns : level.end_ns;
        if (last && last->begin_ns == level.begin_ns && last->end_ns == level.end_ns)
            figure_raise(&last->bytes, level.bytes);
        else
            merged[count++] = level;
    }
    free(curve->levels);
    curve->levels = merged;
    curve->level_count = count;
    return 0;
}

static bool has_memory(const struct unit *unit)
{
    return tally_max(unit->tallies[METRIC_JOB_MEM_PEAK]) > 0 ||
           !isnan(tally_max(unit->tallies[METRIC_MEM_PEAK])) ||
           !isnan(tally_max(unit->tallies[METRIC_MEM_USED]));
}

static int add_unit(struct curve *curve, const struct unit *unit)
{
    struct tally *const *tallies = unit->tallies;
    bool knows_own = tally_max(tallies[METRIC_JOB_MEM_PEAK]) > 0;
    if (knows_own && merge_levels(curve, tallies[METRIC_JOB_MEM_PEAK]) < 0)
        return -ENOMEM;
    if (knows_own && tally_max(tallies[METRIC_OTHER_MEM_PEAK]) > 0)
        return 0;
    int rc = merge_levels(curve, tallies[METRIC_MEM_PEAK]);
    return rc < 0 ? rc : merge_levels(curve, tallies[METRIC_MEM_USED]);
}

int curve_add_levels(const struct inventory *inventory, struct curve *curve)
{
    EACH_UNIT (card, inventory) {
        if (card->device.kind != DEVICE_GPU || !card->counted)
            continue;
        bool from_parts = false;
        EACH_UNIT (part, inventory) {
            if (!unit_is_part_of(inventory, part, card) || !has_memory(part))
                continue;
            from_parts = true;
            if (add_unit(curve, part) < 0)
                return -ENOMEM;
        }
        if (!from_parts && add_unit(curve, card) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The first level that begins at this time or later. */
static size_t find_level(const struct curve *curve, int64_t time_ns, size_t hint)
{
    size_t low = 0, high = curve->level_count;
    if ((!hint || curve->levels[hint - 1].begin_ns < time_ns) &&
        (hint == high || curve->levels[hint].begin_ns >= time_ns))
        return hint;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (curve->levels[middle].begin_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An interval that straddles an edge may hold the peak of the code before or after. */
double curve_gpu_memory(const struct curve *curve, int64_t begin_ns, int64_t end_ns, size_t *hint)
{
    const struct level *levels = curve->levels;
    double within = NAN, touched = NAN;
    *hint = find_level(curve, begin_ns, *hint);
    for (size_t i = *hint; i < curve->level_count && levels[i].begin_ns < end_ns; i++)
        figure_raise(levels[i].end_ns <= end_ns ? &within : &touched, levels[i].bytes);
    if (!isnan(within))
        return within;
    for (size_t i = *hint; i > 0 && levels[i - 1].reach_ns > begin_ns; i--) {
        if (levels[i - 1].end_ns > begin_ns)
            figure_raise(&touched, levels[i - 1].bytes);
    }
    return touched;
}
