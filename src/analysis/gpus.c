/* A row for each of the job's GPUs, and for each slice or die of one. */
#include <errno.h>

#include "analysis/inventory.h"
#include "base/array.h"
#include "base/clock.h"

/*
 * AMD's newer cards tell of throttling only since the reading before. A run shorter than the
 * period therefore has one reading, the last, and it stands for the whole run.
 */
static double throttled_fraction(const struct inventory *inventory, const struct tally *tally)
{
    bool whole_run =
        inventory->options->from_ns == INT64_MIN && inventory->options->to_ns == INT64_MAX;
    if (whole_run && tally && !tally_has_span(tally) && tally->has_last && !tally->missed)
        return tally->last_value;
    return tally_mean(tally);
}

/* By the same rule as the peak: the command's own, where others are known to hold some too. */
static double memory_now(const struct inventory *inventory, struct tally *const *tallies)
{
    if (!inventory->unfinished || inventory->options->to_ns != INT64_MAX)
        return NAN;
    double used = tally_last(tallies[METRIC_MEM_USED]);
    bool shared = tally_max(tallies[METRIC_JOB_MEM_PEAK]) > 0 &&
                  (isnan(used) || tally_last(tallies[METRIC_OTHER_MEM_PEAK]) > 0);
    return shared ? tally_last(tallies[METRIC_JOB_MEM_PEAK]) : used;
}

static struct gpu_result describe(const struct inventory *inventory, const struct unit *unit,
                                  struct energy energy)
{
    double runtime_s = clock_seconds(inventory->runtime_ns);
    struct tally *const *tallies = unit->tallies;
    struct gpu_result gpu = {
        .device = unit->device,
        .energy = energy,
        .power_w = energy_joules(energy) / runtime_s,
        .util_pct = tally_mean(tallies[METRIC_UTIL]),
        .mem_util_pct = tally_mean(tallies[METRIC_MEM_UTIL]),
        .temp_max_c = tally_max(tallies[METRIC_TEMPERATURE]) / 1000,
        .throttled_s = throttled_fraction(inventory, tallies[METRIC_THROTTLED]) * runtime_s,
        .slowed_s = throttled_fraction(inventory, tallies[METRIC_SLOWED]) * runtime_s,
        .clock_mhz = tally_mean(tallies[METRIC_FREQUENCY]) / 1000,
        .mem_last_bytes = memory_now(inventory, tallies),
        .device_mem_peak_bytes = tally_max(tallies[METRIC_MEM_PEAK]),
        .process_mem_peak_bytes = tally_max(tallies[METRIC_JOB_MEM_PEAK]),
    };
    figure_raise(&gpu.device_mem_peak_bytes, tally_max(tallies[METRIC_MEM_USED]));
    /* No process may be recognised, as in a container; that is not a peak of 0. */
    if (gpu.process_mem_peak_bytes == 0)
        gpu.process_mem_peak_bytes = NAN;
    gpu.mem_peak_bytes = gpu.process_mem_peak_bytes;
    if (isnan(gpu.mem_peak_bytes) || !(tally_max(tallies[METRIC_OTHER_MEM_PEAK]) > 0))
        figure_raise(&gpu.mem_peak_bytes, gpu.device_mem_peak_bytes);
    return gpu;
}

/* A divided card's use and memory are those of the job's parts, where they have figures. */
static void take_from_parts(struct gpu_result *card, size_t count)
{
    struct mean util = {0}, mem_util = {0};
    double peak = NAN, last = NAN;
    for (const struct gpu_result *part = card + 1; part <= card + count; part++) {
        mean_add(&util, part->util_pct, part->device.share_num);
        mean_add(&mem_util, part->mem_util_pct, part->device.share_num);
        figure_raise(&peak, part->mem_peak_bytes);
        figure_raise(&last, part->mem_last_bytes);
        figure_raise(&card->temp_max_c, part->temp_max_c);
        figure_raise(&card->throttled_s, part->throttled_s);
        figure_raise(&card->slowed_s, part->slowed_s);
    }
    card->util_pct = util.weight > 0 ? mean_value(util) : card->util_pct;
    card->mem_util_pct = mem_util.weight > 0 ? mean_value(mem_util) : card->mem_util_pct;
    card->mem_peak_bytes = isnan(peak) ? card->mem_peak_bytes : peak;
    card->mem_last_bytes = isnan(last) ? card->mem_last_bytes : last;
}

static int add_card(const struct inventory *inventory, const struct unit *card,
                    struct host_result *result)
{
    size_t first = result->gpu_count;
    struct gpu_result *row = ARRAY_ADD(result->gpus, result->gpu_count);
    if (!row)
        return -ENOMEM;
    *row = describe(inventory, card, unit_share(card));

    /* Each part gets the growth of a running share, so that the parts add up to the card exactly.
     */
    struct unit so_far = *card;
    so_far.device.share_num = 0;
    EACH_UNIT (part, inventory) {
        if (!unit_is_part_of(inventory, part, card))
            continue;
        uint64_t before_uj = unit_share(&so_far).uj;
        so_far.device.share_num += part->device.share_num;
        struct energy energy = {unit_share(&so_far).uj - before_uj, card->energy.basis};
        if (!(row = ARRAY_ADD(result->gpus, result->gpu_count)))
            return -ENOMEM;
        *row = describe(inventory, part, energy);
    }
    take_from_parts(&result->gpus[first], result->gpu_count - first - 1);
    figure_raise(&result->usage.gpu_mem_peak_bytes, result->gpus[first].mem_peak_bytes);
    return 0;
}

static void warn_of_strangers(const struct unit *card, struct host_result *result)
{
    double own_bytes = tally_max(card->tallies[METRIC_JOB_MEM_PEAK]);
    if (!(tally_max(card->tallies[METRIC_OTHER_MEM_PEAK]) > 0) || isnan(own_bytes))
        return;
    text_list_addf(&result->warnings, "%s: %s.", card->device.name,
                   own_bytes > 0 ? "other processes used it too. All of its energy is counted, but "
                                   "only the command's memory"
                                 : "only other processes were seen to hold its memory (in a "
                                   "container, the command's own look so). All of its energy and "
                                   "memory are counted");
}

int gpus_describe(const struct inventory *inventory, struct host_result *result)
{
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind != DEVICE_GPU || !unit->counted)
            continue;
        if (add_card(inventory, unit, result) < 0)
            return -ENOMEM;
        warn_of_strangers(unit, result);
    }
    return 0;
}
