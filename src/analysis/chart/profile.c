#include "analysis/chart/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/chart/sketch.h"
#include "analysis/regions/calls.h"
#include "base/array.h"
#include "base/clock.h"

/* From so many hosts on, each keeps less: charts of so many have no room for more. */
#define CROWD 32
#define MOST_BINS 1024
#define CROWD_BINS 512
#define OUTLINE_BINS 256
#define MOST_REGIONS 48
#define FEW_REGIONS 16

#define WATTS_PER_UJ_PER_NS 1e3

struct drafting {
    const struct inventory *inventory;
    const struct host_result *result;
    unsigned shift;
    size_t count;
    bool crowded, out_of_memory;
};

size_t profile_bin_count(const struct analysis_options *options)
{
    if (options->detail != DETAIL_FULL)
        return OUTLINE_BINS;
    return options->earlier_hosts < CROWD ? MOST_BINS : CROWD_BINS;
}

static double width_ns(const struct drafting *draft, size_t bin)
{
    int64_t left_ns = draft->inventory->runtime_ns - ((int64_t)bin << draft->shift);
    return (double)(bin + 1 < draft->count ? INT64_C(1) << draft->shift : left_ns);
}

static const struct sketch_bin *bins_of(const struct tally *tally)
{
    return tally_has_span(tally) && tally->trace.sketch ? tally->trace.sketch->bins : NULL;
}

/* Each step is so many bins, and starts as NAN. NULL for want of memory. */
static float *start_course(struct drafting *draft, struct course *course, size_t bins)
{
    if (course->values)
        return course->values;
    course->count = (draft->count + bins - 1) / bins;
    course->step_s = clock_seconds(INT64_C(1) << draft->shift) * (double)bins;
    course->values = calloc(course->count, sizeof *course->values);
    draft->out_of_memory |= !course->values;
    for (size_t i = 0; course->values && i < course->count; i++)
        course->values[i] = NAN;
    return course->values;
}

static void keep(struct drafting *draft, struct course *course, const double *values)
{
    for (size_t i = 0; i < draft->count && start_course(draft, course, 1); i++)
        course->values[i] = (float)values[i];
}

static void add_tally(const struct drafting *draft, const struct tally *tally, double weight,
                      double *sums)
{
    const struct sketch_bin *bins = bins_of(tally);
    for (size_t i = 0; bins && i < draft->count; i++)
        sums[i] += weight * bins[i].amount;
}

/* Lays an amount out over time as a channel's own is, or else evenly. */
static void add_shaped(const struct drafting *draft, double amount, const struct tally *shape,
                       double *sums)
{
    double whole = 0;
    for (size_t i = 0; bins_of(shape) && i < draft->count; i++)
        whole += bins_of(shape)[i].amount;
    if (whole > 0)
        add_tally(draft, shape, amount / whole, sums);
    for (size_t i = 0; whole <= 0 && i < draft->count; i++)
        sums[i] += amount * width_ns(draft, i) / (double)draft->inventory->runtime_ns;
}

static void add_model(const struct drafting *draft, const struct load *load,
                      enum component component, double *uj)
{
    const struct inventory *inventory = draft->inventory;
    double total_uj = (double)draft->result->usage.components[component].uj;
    if (component == COMPONENT_DRAM) {
        add_shaped(draft, total_uj, inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED), uj);
        return;
    }
    double idle_w = draft->result->info.cpu_rated_w * CPU_IDLE_FRACTION;
    double idle_uj = figure_clamp(idle_w * (double)inventory->runtime_ns * 1e-3, 0, total_uj);
    add_shaped(draft, idle_uj, NULL, uj);
    add_shaped(draft, total_uj - idle_uj, cpu_time_of(inventory, load).busy, uj);
}

/* What the node's meter saw beyond its parts. A deficit is carried forward. */
static void add_other(const struct drafting *draft, double *uj)
{
    EACH_UNIT (unit, draft->inventory) {
        if (unit->counted && unit->device.kind == DEVICE_NODE)
            add_tally(draft, unit->meter, unit_fraction(unit), uj);
        else if (unit->taken_from_node)
            add_tally(draft, unit->meter, -1, uj);
    }
    double total_uj = (double)draft->result->usage.components[COMPONENT_OTHER].uj;
    double seen_uj = 0, given_uj = 0;
    for (size_t i = 0; i < draft->count; i++) {
        seen_uj += uj[i];
        uj[i] = figure_clamp(seen_uj, given_uj, total_uj) - given_uj;
        given_uj += uj[i];
    }
}

static void component_watts(const struct drafting *draft, const struct load *load,
                            enum component component, double *watts)
{
    static const enum device_kind kinds[] = {DEVICE_CPU, DEVICE_DRAM, DEVICE_GPU};
    memset(watts, 0, draft->count * sizeof *watts);
    if (draft->result->usage.components[component].basis == BASIS_MODELLED) {
        add_model(draft, load, component, watts);
    } else if (component == COMPONENT_OTHER) {
        add_other(draft, watts);
    } else {
        EACH_UNIT (unit, draft->inventory) {
            if (unit->counted && unit->device.kind == kinds[component])
                add_tally(draft, unit->meter, unit_fraction(unit), watts);
        }
    }
    for (size_t i = 0; i < draft->count; i++)
        watts[i] *= WATTS_PER_UJ_PER_NS / width_ns(draft, i);
}

/* The higher of what the parts' meters read at one moment, and what the node's meter read. */
static double peak_watts(const struct drafting *draft, size_t bin)
{
    double parts = NAN, node = NAN, foreign = 0;
    EACH_UNIT (unit, draft->inventory) {
        const struct sketch_bin *bins = bins_of(unit->meter);
        if (!bins)
            continue;
        double mean = bins[bin].amount / width_ns(draft, bin), share = unit_fraction(unit);
        if (unit->counted && unit->device.kind == DEVICE_NODE)
            figure_add(&node, share * bins[bin].high);
        else if (unit->counted)
            figure_add(&parts, share * (isnan(bins[bin].at_peak) ? mean : bins[bin].at_peak));
        if (unit->device.kind != DEVICE_NODE)
            foreign += mean * (unit->taken_from_node - (unit->counted ? share : 0));
    }
    figure_raise(&parts, node - foreign);
    return parts * WATTS_PER_UJ_PER_NS;
}

static void describe_readings(struct drafting *draft, const double *total_w,
                              const double *modelled_w, struct profile *profile)
{
    EACH_UNIT (unit, draft->inventory) {
        const struct sketch_bin *bins = unit->counted ? bins_of(unit->meter) : NULL;
        float *gaps = bins && unit->meter->bridged_ns
                          ? start_course(draft, &profile->courses[COURSE_GAP], 1)
                          : NULL;
        for (size_t i = 0; gaps && i < draft->count; i++)
            gaps[i] = gaps[i] > 0 || bins[i].bridged ? 1 : 0;
        if (!bins)
            continue;
        start_course(draft, &profile->courses[COURSE_PEAK], 1);
        if (!(profile->period_s < clock_seconds(unit->catalog->period_ns)))
            profile->period_s = clock_seconds(unit->catalog->period_ns);
    }
    profile->courses[COURSE_PEAK].kind = profile->courses[COURSE_GAP].kind = FOLD_HIGHEST;
    float *peaks = profile->courses[COURSE_PEAK].values;
    for (size_t i = 0; peaks && i < draft->count; i++) {
        double peak = peak_watts(draft, i) + modelled_w[i];
        figure_raise(&peak, total_w[i]);
        peaks[i] = (float)peak;
    }
}

static void describe_power(struct drafting *draft, const struct load *load, struct profile *profile)
{
    double watts[MOST_BINS], total_w[MOST_BINS] = {0}, modelled_w[MOST_BINS] = {0};
    bool full = draft->inventory->options->detail == DETAIL_FULL;
    for (int component = 0; component < COMPONENT_COUNT; component++) {
        enum basis basis = draft->result->usage.components[component].basis;
        if (!basis)
            continue;
        component_watts(draft, load, component, watts);
        for (size_t i = 0; i < draft->count; i++) {
            total_w[i] += watts[i];
            modelled_w[i] += basis == BASIS_MODELLED ? watts[i] : 0;
        }
        if (full)
            keep(draft, &profile->courses[component], watts);
    }
    if (draft->result->usage.total.basis)
        keep(draft, &profile->courses[COURSE_POWER], total_w);
    if (full)
        describe_readings(draft, total_w, modelled_w, profile);
}

static void describe_cpu_util(struct drafting *draft, const struct load *load,
                              struct course *course)
{
    struct cpu_time cpu = cpu_time_of(draft->inventory, load);
    const struct sketch_bin *busy = bins_of(cpu.busy), *capacity = bins_of(cpu.capacity);
    if (!busy || isnan(draft->result->usage.cpu_util_pct) || !start_course(draft, course, 1))
        return;
    for (size_t i = 0; i < draft->count; i++) {
        double all_ns =
            capacity ? capacity[i].amount : width_ns(draft, i) * draft->result->info.cpu_count;
        if (all_ns > 0 && busy[i].read_ns > 0)
            course->values[i] = (float)(100 * figure_clamp(busy[i].amount / all_ns, 0, 1));
    }
}

/* Widens the course's values to a channel's highest, or for a negative scale its lowest. */
static void take_extreme(struct drafting *draft, struct course *course, size_t bins_per_step,
                         const struct tally *tally, double scale)
{
    const struct sketch_bin *bins = bins_of(tally);
    float *values = bins ? start_course(draft, course, bins_per_step) : NULL;
    course->kind = scale < 0 ? FOLD_LOWEST : FOLD_HIGHEST;
    for (size_t i = 0; values && i < draft->count; i++) {
        float *kept = &values[i / bins_per_step];
        float value = (float)(scale < 0 ? -scale * bins[i].low : scale * bins[i].high);
        if (isnan(*kept) || (scale < 0 ? value < *kept : value > *kept))
            *kept = value;
    }
}

/* Adds a channel's mean, in the steps in which it was read. */
static void add_mean(struct drafting *draft, struct course *course, size_t bins_per_step,
                     const struct tally *tally, double scale)
{
    const struct sketch_bin *bins = bins_of(tally);
    float *values = bins ? start_course(draft, course, bins_per_step) : NULL;
    for (size_t step = 0; values && step < course->count; step++) {
        struct mean mean = {0};
        for (size_t i = step * bins_per_step; i < (step + 1) * bins_per_step && i < draft->count;
             i++) {
            double span_ns = bins[i].bridged ? width_ns(draft, i) : bins[i].read_ns;
            if (bins[i].read_ns > 0)
                mean_add(&mean, bins[i].amount / span_ns, span_ns);
        }
        double sum = values[step];
        figure_add(&sum, scale * mean_value(mean));
        values[step] = (float)sum;
    }
}

static bool has_memory(const struct unit *unit)
{
    return bins_of(unit->tallies[METRIC_MEM_USED]) || bins_of(unit->tallies[METRIC_MEM_PEAK]);
}

static size_t gpu_bins_per_step(const struct drafting *draft)
{
    return draft->crowded ? 4 : 2;
}

static void take_range(struct drafting *draft, struct course *courses, enum gpu_course low,
                       enum gpu_course high, const struct tally *tally, double scale)
{
    if (!draft->crowded)
        take_extreme(draft, &courses[low], gpu_bins_per_step(draft), tally, -scale);
    if (!draft->crowded || high < GPU_POWER_LOW)
        take_extreme(draft, &courses[high], gpu_bins_per_step(draft), tally, scale);
}

/* As in the GPUs' table, a divided card's use and memory are those of the job's parts. */
static void describe_gpu(struct drafting *draft, const struct unit *card, struct course *courses)
{
    double util_shares = 0;
    bool parts_have_memory = false;
    EACH_UNIT (part, draft->inventory) {
        if (!unit_is_part_of(draft->inventory, part, card))
            continue;
        util_shares += bins_of(part->tallies[METRIC_UTIL]) ? part->device.share_num : 0;
        parts_have_memory |= has_memory(part);
    }
    double to_watts = unit_fraction(card) * WATTS_PER_UJ_PER_NS;
    add_mean(draft, &courses[GPU_POWER], gpu_bins_per_step(draft), card->meter, to_watts);
    take_range(draft, courses, GPU_POWER_LOW, GPU_POWER_HIGH, card->meter, to_watts);
    EACH_UNIT (unit, draft->inventory) {
        bool is_part = unit_is_part_of(draft->inventory, unit, card);
        if (!is_part && unit != card)
            continue;
        struct tally *const *tallies = unit->tallies;
        take_range(draft, courses, GPU_TEMPERATURE_LOW, GPU_TEMPERATURE,
                   tallies[METRIC_TEMPERATURE], 1e-3);
        if (is_part == parts_have_memory) {
            take_range(draft, courses, GPU_MEMORY_LOW, GPU_MEMORY, tallies[METRIC_MEM_USED], 1);
            take_range(draft, courses, GPU_MEMORY_LOW, GPU_MEMORY, tallies[METRIC_MEM_PEAK], 1);
        }
        if (is_part == (util_shares > 0)) {
            add_mean(draft, &courses[GPU_UTIL], gpu_bins_per_step(draft), tallies[METRIC_UTIL],
                     is_part ? unit->device.share_num / util_shares : 1);
            take_range(draft, courses, GPU_UTIL_LOW, GPU_UTIL_HIGH, tallies[METRIC_UTIL], 1);
        }
    }
}

static void describe_gpus(struct drafting *draft, struct profile *profile)
{
    EACH_UNIT (card, draft->inventory) {
        if (card->device.kind != DEVICE_GPU || !card->counted)
            continue;
        struct gpu_courses *gpu = ARRAY_ADD(profile->gpus, profile->gpu_count);
        draft->out_of_memory |= !gpu;
        if (!gpu)
            return;
        TEXT_COPY(gpu->name, card->device.name);
        describe_gpu(draft, card, gpu->courses);
    }
}

/* Once measured, a region's tracks hold spans that lie in the window and do not overlap. */
static void describe_region(struct drafting *draft, const struct calls *calls, const char *name,
                            struct course *course)
{
    double inside[MOST_BINS] = {0};
    for (const struct track *track = calls->tracks; track < calls->tracks + calls->track_count;
         track++) {
        size_t count = strcmp(calls->names[track->region], name) == 0 ? track->count : 0;
        for (size_t i = 0; i < count; i++) {
            int64_t from_ns = track->calls[i].begin_ns - draft->inventory->from_ns;
            int64_t end_ns = track->calls[i].end_ns - draft->inventory->from_ns;
            for (size_t bin = (size_t)(from_ns >> draft->shift); from_ns < end_ns; bin++) {
                int64_t to_ns =
                    bin + 1 < draft->count ? (int64_t)(bin + 1) << draft->shift : end_ns;
                to_ns = to_ns < end_ns ? to_ns : end_ns;
                inside[bin] += (double)(to_ns - from_ns);
                from_ns = to_ns;
            }
        }
    }
    for (size_t i = 0; i < draft->count; i++)
        inside[i] /= width_ns(draft, i);
    keep(draft, course, inside);
}

static bool is_longer(const struct region_result *a, const struct region_result *b)
{
    return a->runtime_s > b->runtime_s || (a->runtime_s == b->runtime_s && a < b);
}

static void describe_regions(struct drafting *draft, const struct calls *calls,
                             struct profile *profile)
{
    const struct region_result *first = draft->result->regions, *last_taken = NULL;
    while (profile->region_count < (draft->crowded ? FEW_REGIONS : MOST_REGIONS)) {
        const struct region_result *longest = NULL;
        for (size_t i = 0; i < draft->result->region_count; i++) {
            if ((!last_taken || is_longer(last_taken, first + i)) &&
                (!longest || is_longer(first + i, longest)))
                longest = first + i;
        }
        if (!longest)
            return;
        struct region_profile *region = ARRAY_ADD(profile->regions, profile->region_count);
        draft->out_of_memory |= !region;
        if (!region)
            return;
        region->region = (size_t)(longest - first);
        describe_region(draft, calls, longest->name, &region->inside);
        last_taken = longest;
    }
}

int profile_describe(const struct inventory *inventory, const struct load *load,
                     const struct calls *calls, struct host_result *result)
{
    const struct analysis_options *options = inventory->options;
    if (!options->detail || !inventory->runtime_ns)
        return 0;
    struct profile *profile = result->profile = calloc(1, sizeof *profile);
    if (!profile)
        return -ENOMEM;
    struct drafting draft = {
        .inventory = inventory,
        .result = result,
        .shift = inventory->sketches->shift,
        .count = (size_t)((inventory->runtime_ns - 1) >> inventory->sketches->shift) + 1,
        .crowded = options->earlier_hosts >= CROWD,
    };
    profile->step_s = clock_seconds(INT64_C(1) << draft.shift);
    profile->gpu_step_s = profile->step_s * (double)gpu_bins_per_step(&draft);
    profile->period_s = NAN;
    describe_power(&draft, load, profile);
    if (options->detail == DETAIL_FULL) {
        describe_cpu_util(&draft, load, &profile->courses[COURSE_CPU_UTIL]);
        take_extreme(&draft, &profile->courses[COURSE_MEMORY], 1,
                     inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED), 1);
        describe_gpus(&draft, profile);
        describe_regions(&draft, calls, profile);
    }
    return draft.out_of_memory ? -ENOMEM : 0;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (int i = 0; i < HOST_COURSES; i++)
        free(profile->courses[i].values);
    for (size_t gpu = 0; gpu < profile->gpu_count; gpu++) {
        for (int i = 0; i < GPU_COURSES; i++)
            free(profile->gpus[gpu].courses[i].values);
    }
    for (size_t i = 0; i < profile->region_count; i++)
        free(profile->regions[i].inside.values);
    free(profile->gpus);
    free(profile->regions);
    free(profile);
}
