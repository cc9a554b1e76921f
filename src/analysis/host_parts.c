#include "analysis/host_parts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/power_track.h"

_Static_assert((int)DEVICE_CPU == COMPONENT_CPU && (int)DEVICE_DRAM == COMPONENT_DRAM &&
                   (int)DEVICE_GPU == COMPONENT_GPU && (int)DEVICE_NODE == COMPONENT_OTHER,
               "a kind of meter has its component's number");

double parts_joules(const struct usage *usage, unsigned parts)
{
    uint64_t uj = 0;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        uj += parts >> i & 1 ? usage->components[i].uj : 0;
    return (double)uj / 1e6;
}

int parts_curve(const struct inventory *inventory, const struct load *load,
                const struct host_result *result, unsigned parts, struct curve *curve)
{
    *curve = (struct curve){0};
    struct inventory view = *inventory;
    if (!(view.units = calloc(inventory->unit_count + 1, sizeof *view.units)))
        return -ENOMEM;
    view.end = view.units;
    EACH_UNIT (unit, inventory) {
        *view.end = *unit;
        view.end++->counted &= parts >> unit->device.kind & 1;
    }
    struct host_result narrowed = *result;
    narrowed.usage.total = (struct energy){0};
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (!(parts >> i & 1))
            narrowed.usage.components[i] = (struct energy){0};
        energy_add(&narrowed.usage.total, narrowed.usage.components[i]);
    }
    int rc = curve_build(&view, load, &narrowed, curve);
    free(view.units);
    return rc;
}

struct node_kind parts_node_kind(const struct host_result *result)
{
    const struct energy *components = result->usage.components;
    struct node_kind node = {.cpu_modelled = components[COMPONENT_CPU].basis == BASIS_MODELLED};
    for (int i = 0; i < COMPONENT_OTHER; i++)
        node.parts |= components[i].basis ? 1U << i : 0;
    for (size_t i = 0; i < result->gpu_count; i++)
        node.gpu_count += result->gpus[i].device.kind == DEVICE_GPU && result->gpus[i].energy.basis;
    TEXT_COPY(node.cpu_model, result->info.cpu_model);
    return node;
}

/* Marks what a meter did not see: a total may bridge that, but a fit must not. */
static void mark_gaps(const struct inventory *inventory, const struct unit *unit,
                      struct power_track *track)
{
    const struct trace *trace = &unit->meter->trace;
    int64_t offset_ns = inventory->options->unix_offset_ns, period_ns = unit->catalog->period_ns;
    for (size_t i = 0; i < trace->count; i++) {
        const struct stretch *stretch = &trace->stretches[i];
        if (power_track_is_gap(stretch->end_ns - stretch->begin_ns, period_ns))
            power_track_mark_gap(track, stretch->begin_ns + offset_ns, stretch->end_ns + offset_ns);
    }
    track->period_ns = period_ns > track->period_ns ? period_ns : track->period_ns;
}

static int track_components(const struct inventory *inventory, const struct load *load,
                            const struct host_result *result, struct power_track *track)
{
    struct curve curve;
    int rc = parts_curve(inventory, load, result, WALL_PARTS, &curve);
    track->period_ns = curve.period_ns;
    for (size_t i = 0; rc == 0 && i < curve.knot_count; i++)
        rc = power_track_add(track, curve.knots[i].time_ns + inventory->options->unix_offset_ns,
                             (double)(curve.knots[i].uj - curve.knots[i - (i > 0)].uj) / 1e6);
    curve_clear(&curve);
    EACH_UNIT (unit, inventory) {
        if (rc == 0 && unit->counted && unit->meter && WALL_PARTS >> unit->device.kind & 1)
            mark_gaps(inventory, unit, track);
    }
    return rc;
}

/* The node's meter stays its best witness even where it is left out of the total. */
static int track_node(const struct inventory *inventory, const struct host_result *result,
                      struct power_track *track)
{
    int64_t offset_ns = inventory->options->unix_offset_ns;
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind != DEVICE_NODE || !unit->meter || unit->energy.uj != result->node.uj)
            continue;
        const struct trace *trace = &unit->meter->trace;
        for (size_t i = 0; i < trace->count; i++) {
            const struct stretch *stretch = &trace->stretches[i];
            if (power_track_add(track, stretch->begin_ns + offset_ns, NAN) < 0 ||
                power_track_add(track, stretch->end_ns + offset_ns, stretch->amount / 1e6) < 0)
                return -ENOMEM;
        }
        mark_gaps(inventory, unit, track);
        break;
    }
    return 0;
}

int parts_track(const struct inventory *inventory, const struct load *load,
                struct host_result *result)
{
    if (!(result->tracks = calloc(1, sizeof *result->tracks)))
        return -ENOMEM;
    bool unseen = inventory_misses(inventory, DEVICE_GPU);
    EACH_UNIT (unit, inventory)
        unseen |= unit->device.kind == DEVICE_GPU && unit->device.rank == RANK_BEST &&
                  unit->device.share_num != unit->device.share_den;
    if (unseen)
        text_list_addf(&result->warnings,
                       "Some of the node's GPUs were not recorded, so what they drew is in the "
                       "model's constant. Calibrate with all of them.");
    int rc = track_components(inventory, load, result, &result->tracks->components);
    return rc < 0 ? rc : track_node(inventory, result, &result->tracks->node);
}
