#include "analysis/stacks/weigh.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/attribution/divide.h"
#include "analysis/host_parts.h"

/* A shared node's energy is divided no more finely than this. */
#define SHARING_NS (INT64_C(1) << TIMELINE_FIRST_SHIFT)

/* The energy from where the weigher is up to a time, which is then passed. */
static uint64_t take_uj(struct weigher *weigher, int64_t until_ns)
{
    const struct power_track *track = weigher->track;
    int64_t time_ns = until_ns + weigher->offset_ns;
    bool stands = until_ns == weigher->at_ns;
    weigher->at_ns = until_ns;
    if (stands || !track->count)
        return 0;
    while (weigher->point + 1 < track->count &&
           track->points[weigher->point + 1].unix_ns <= time_ns)
        weigher->point++;
    const struct track_point *point = &track->points[weigher->point];
    double joules = point->joules;
    if (weigher->point + 1 < track->count && time_ns > point->unix_ns)
        joules += (point[1].joules - point->joules) * (double)(time_ns - point->unix_ns) /
                  (double)(point[1].unix_ns - point->unix_ns);
    uint64_t so_far_uj = (uint64_t)figure_clamp(joules * 1e6 + 0.5, 0, 1e19);
    uint64_t uj = so_far_uj > weigher->given_uj ? so_far_uj - weigher->given_uj : 0;
    weigher->given_uj += uj;
    return uj;
}

static void give(struct weigher *weigher, const char *name, struct stack_weight weight)
{
    if (weight.cpu_us || weight.uj)
        stack_tree_add(weigher->tree, STACK_ROOT, name, weight);
}

void weigher_skip(struct weigher *weigher, int64_t until_ns, const char *name)
{
    until_ns = until_ns < weigher->end_ns ? until_ns : weigher->end_ns;
    if (until_ns > weigher->at_ns)
        give(weigher, name, (struct stack_weight){0, take_uj(weigher, until_ns)});
}

static int64_t clamp_ns(int64_t time_ns, int64_t first_ns, int64_t last_ns)
{
    return time_ns < first_ns ? first_ns : time_ns < last_ns ? time_ns : last_ns;
}

/* The energy of the part of a slice in which one of the job's threads ran. The rest is given away.
 */
static uint64_t take_busy_uj(struct weigher *weigher, const struct stack_slice *slice,
                             uint64_t cpu_us)
{
    int64_t to_ns = clamp_ns(slice->to_ns, weigher->at_ns, weigher->end_ns);
    if (weigher->is_by_use && to_ns - weigher->at_ns <= SHARING_NS)
        return cpu_us ? take_uj(weigher, to_ns) : 0;
    weigher_skip(weigher, slice->from_ns, STACK_OFF_CPU);
    if (weigher->is_by_use && cpu_us)
        return take_uj(weigher, to_ns);
    uint64_t span_ns = (uint64_t)(to_ns - weigher->at_ns), uj = take_uj(weigher, to_ns);
    /* A thread that never rests has a sample more in one slice, and one less in the next. */
    uint64_t busy_uj = !cpu_us ? 0
                       : (cpu_us + slice->period_us) * 1000 >= span_ns
                           ? uj
                           : divide_portion(uj, 0, cpu_us * 1000, span_ns);
    give(weigher, STACK_OFF_CPU, (struct stack_weight){0, uj - busy_uj});
    return busy_uj;
}

void weigher_add(struct weigher *weigher, const struct stack_slice *slice)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < slice->count; i++)
        samples += slice->counts[i].samples;
    uint64_t cpu_us = samples * slice->period_us + slice->unsampled_us;
    /* Of a slice that is partly outside the time asked for, as much counts as is inside. */
    uint64_t span_ns = (uint64_t)(slice->to_ns - slice->from_ns);
    uint64_t kept_ns = (uint64_t)(clamp_ns(weigher->to_ns, slice->from_ns, slice->to_ns) -
                                  clamp_ns(weigher->from_ns, slice->from_ns, slice->to_ns));
    uint64_t kept_us = divide_portion(cpu_us, 0, kept_ns, span_ns), at_us = 0;
    uint64_t busy_uj = take_busy_uj(weigher, slice, kept_us);
    for (size_t i = 0; kept_us && i <= slice->count; i++) {
        uint64_t next_us =
            i < slice->count ? at_us + slice->counts[i].samples * slice->period_us : cpu_us;
        struct stack_weight weight = {divide_portion(kept_us, at_us, next_us, cpu_us),
                                      divide_portion(busy_uj, at_us, next_us, cpu_us)};
        if (i < slice->count)
            stack_weight_add(&weigher->tree->frames[slice->counts[i].frame].own, weight);
        else
            give(weigher, STACK_UNSAMPLED, weight);
        at_us = next_us;
    }
    weigher->given_us += kept_us;
    weigher->tree->facts.samples += divide_portion(samples, 0, kept_ns, span_ns);
}

/* On a shared node, the part of the energy at that time that is the command's. */
static double own_part(const struct inventory *inventory, const struct load *load, int64_t time_ns)
{
    int64_t width_ns;
    timeline_bins_for(inventory->runtime_ns, &width_ns);
    size_t bin = (size_t)((time_ns - inventory->from_ns) / width_ns);
    bin = bin < load->count ? bin : load->count - 1;
    double all_uj = load->cpu_uj[bin] + load->dram_uj[bin];
    return all_uj > 0 ? (load->own_cpu_uj[bin] + load->own_dram_uj[bin]) / all_uj : 1;
}

int weigher_track(const struct inventory *inventory, const struct load *load,
                  struct host_result *result)
{
    struct curve curve;
    struct power_track *track = result->own_track = calloc(1, sizeof *track);
    if (!track)
        return -ENOMEM;
    int64_t offset_ns = inventory->options->unix_offset_ns;
    int rc = parts_curve(inventory, load, result, ~(1U << COMPONENT_GPU), &curve);
    for (size_t i = 0; rc == 0 && i < curve.knot_count; i++) {
        const struct knot *knot = &curve.knots[i], *before = knot - (i > 0);
        double part =
            result->sharing && load->count ? own_part(inventory, load, before->time_ns) : 1;
        /* The picojoule for each second spreads a share evenly where nothing else gives it a shape.
         */
        double evenly = (double)(knot->time_ns - before->time_ns) * 1e-21;
        rc = power_track_add(track, knot->time_ns + offset_ns,
                             part * (double)(knot->uj - before->uj) / 1e6 + evenly);
    }
    curve_clear(&curve);
    uint64_t whole_uj = weigher_whole(result).uj,
             gpu_uj = result->usage.components[COMPONENT_GPU].uj;
    double joules = whole_uj > gpu_uj ? (double)(whole_uj - gpu_uj) / 1e6 : 0;
    double shaped = track->count ? track->points[track->count - 1].joules : 0;
    for (size_t i = 0; shaped > 0 && i < track->count; i++)
        track->points[i].joules = track->points[i].joules / shaped * joules;
    return rc;
}
