#include "analysis/curve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The knots, and the middle between each two: integrated power bends the curve there. */
struct grid {
    int64_t *times_ns;
    size_t count;
};

static int add_times(struct grid *grid, const struct tally *tally)
{
    return tally ? trace_merge_times(&tally->trace, &grid->times_ns, &grid->count) : 0;
}

static int make_grid(const struct inventory *inventory, struct cpu_time cpu, struct grid *grid)
{
    if (!(grid->times_ns = calloc(2, sizeof *grid->times_ns)))
        return -ENOMEM;
    grid->times_ns[grid->count++] = inventory->from_ns;
    grid->times_ns[grid->count++] = inventory->from_ns + inventory->runtime_ns;
    if (add_times(grid, cpu.busy) < 0 ||
        add_times(grid, inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED)) < 0)
        return -ENOMEM;
    EACH_UNIT (unit, inventory) {
        if ((unit->counted || unit->taken_from_node) && add_times(grid, unit->meter) < 0)
            return -ENOMEM;
    }
    int64_t *times_ns = reallocarray(grid->times_ns, 2 * grid->count + 1, sizeof *times_ns);
    if (!times_ns)
        return -ENOMEM;
    grid->times_ns = times_ns;
    /* A window of no length still has its two ends. */
    if (grid->count == 1)
        times_ns[grid->count++] = inventory->from_ns;
    for (size_t i = grid->count - 1; i > 0; i--) {
        int64_t begin_ns = times_ns[i - 1], end_ns = times_ns[i];
        times_ns[2 * i] = end_ns;
        times_ns[2 * i - 1] = begin_ns + (end_ns - begin_ns) / 2;
    }
    grid->count = 2 * grid->count - 1;
    return 0;
}

static void add_tally(const struct grid *grid, const struct tally *tally, double weight,
                      double *sums)
{
    if (tally)
        trace_sum_into(&tally->trace, weight, grid->times_ns, grid->count, sums);
}

static void add_evenly(const struct grid *grid, double amount, double *sums)
{
    const int64_t *times_ns = grid->times_ns;
    double length_ns = (double)(times_ns[grid->count - 1] - times_ns[0]);
    for (size_t i = 0; length_ns > 0 && i < grid->count; i++)
        sums[i] += amount * (double)(times_ns[i] - times_ns[0]) / length_ns;
}

/* Lays an amount out over time as a channel's own is. */
static void add_shaped(const struct grid *grid, double amount, const struct tally *shape,
                       double *sums)
{
    double whole = 0;
    for (size_t i = 0; shape && i < shape->trace.count; i++)
        whole += shape->trace.stretches[i].amount;
    if (whole > 0)
        add_tally(grid, shape, amount / whole, sums);
    else
        add_evenly(grid, amount, sums);
}

/* The model is a straight line in CPU time and in memory, so the run's figure can be laid out. */
static void add_model(const struct inventory *inventory, const struct host_result *result,
                      const struct grid *grid, const struct tally *busy, double *sums_uj)
{
    struct energy cpu = result->usage.components[COMPONENT_CPU];
    struct energy dram = result->usage.components[COMPONENT_DRAM];
    if (cpu.basis == BASIS_MODELLED) {
        double idle_uj = figure_clamp(result->info.cpu_rated_w * CPU_IDLE_FRACTION *
                                          (double)inventory->runtime_ns * 1e-3,
                                      0, (double)cpu.uj);
        add_evenly(grid, idle_uj, sums_uj);
        add_shaped(grid, (double)cpu.uj - idle_uj, busy, sums_uj);
    }
    if (dram.basis == BASIS_MODELLED)
        add_shaped(grid, (double)dram.uj, inventory_find(inventory, DEVICE_SYSTEM, METRIC_MEM_USED),
                   sums_uj);
}

/* What the node's meter saw beyond its parts. It never falls: a deficit is carried forward. */
static void add_other(const struct inventory *inventory, const struct grid *grid, double total_uj,
                      double *scratch, double *sums_uj)
{
    EACH_UNIT (unit, inventory) {
        if (unit->counted && unit->device.kind == DEVICE_NODE)
            add_tally(grid, unit->meter, unit_fraction(unit), scratch);
        else if (unit->taken_from_node)
            add_tally(grid, unit->meter, -1, scratch);
    }
    double other_uj = 0;
    for (size_t i = 0; i < grid->count; i++) {
        other_uj = figure_clamp(scratch[i], other_uj, total_uj);
        sums_uj[i] += other_uj;
    }
}

static void fill_knots(const struct grid *grid, const double *uj, const double *busy_ns,
                       const double *capacity_ns, uint64_t total_uj, struct curve *curve)
{
    struct knot *knots = curve->knots;
    size_t last = curve->knot_count - 1;
    knots[0].time_ns = grid->times_ns[0];
    for (size_t i = 1; i <= last; i++) {
        struct knot *before = &knots[i - 1];
        uint64_t so_far = (uint64_t)figure_clamp(uj[2 * i] + 0.5, 0, 1e18);
        so_far = so_far < before->uj ? before->uj : so_far;
        knots[i] =
            (struct knot){grid->times_ns[2 * i], i == last || so_far > total_uj ? total_uj : so_far,
                          busy_ns[2 * i], capacity_ns[2 * i]};
        int64_t span_ns = knots[i].time_ns - before->time_ns;
        before->per_ns = span_ns ? 1 / (double)span_ns : 0;
        before->step_uj = figure_clamp((double)(knots[i].uj - before->uj), 0, 1e18);
        if (span_ns < 2)
            continue;
        double part = (double)(grid->times_ns[2 * i - 1] - before->time_ns) * before->per_ns;
        double straight_uj = uj[2 * i - 2] + part * (uj[2 * i] - uj[2 * i - 2]);
        before->sag_uj = figure_clamp((straight_uj - uj[2 * i - 1]) / (part * (1 - part)),
                                      -before->step_uj, before->step_uj);
    }
}

static int64_t slowest_period_ns(const struct inventory *inventory, enum basis basis)
{
    int64_t period_ns = 0;
    EACH_UNIT (unit, inventory) {
        bool gives_load = unit->device.kind == DEVICE_SYSTEM && unit->tallies[METRIC_CPU_BUSY];
        if (((unit->counted && unit->meter) ||
             (gives_load && (!basis || basis == BASIS_MODELLED))) &&
            unit->catalog->period_ns > period_ns)
            period_ns = unit->catalog->period_ns;
    }
    return period_ns;
}

static int fill_curve(const struct inventory *inventory, const struct host_result *result,
                      const struct grid *grid, struct cpu_time cpu, struct curve *curve)
{
    const struct usage *usage = &result->usage;
    curve->knot_count = grid->count / 2 + 1;
    curve->knots = calloc(curve->knot_count, sizeof *curve->knots);
    double *uj = curve->knots ? calloc(3 * grid->count, sizeof *uj) : NULL;
    if (!uj)
        return -ENOMEM;
    double *busy_ns = uj + grid->count, *capacity_ns = busy_ns + grid->count;
    if (usage->components[COMPONENT_OTHER].uj) {
        add_other(inventory, grid, (double)usage->components[COMPONENT_OTHER].uj, busy_ns, uj);
        memset(busy_ns, 0, grid->count * sizeof *busy_ns);
    }
    EACH_UNIT (unit, inventory) {
        if (unit->counted && unit->device.kind != DEVICE_NODE)
            add_tally(grid, unit->meter, unit_fraction(unit), uj);
    }
    add_model(inventory, result, grid, cpu.busy, uj);
    add_tally(grid, cpu.busy, 1, busy_ns);
    add_shaped(grid,
               cpu.capacity ? tally_amount(cpu.capacity)
                            : (double)inventory->runtime_ns * result->info.cpu_count,
               cpu.capacity, capacity_ns);
    fill_knots(grid, uj, busy_ns, capacity_ns, usage->total.uj, curve);
    free(uj);
    return 0;
}

int curve_build(const struct inventory *inventory, const struct load *load,
                const struct host_result *result, struct curve *curve)
{
    struct cpu_time cpu = cpu_time_of(inventory, load);
    *curve = (struct curve){
        .basis = inventory->traced ? result->usage.total.basis : BASIS_NONE,
        .has_util = inventory->traced && !isnan(result->usage.cpu_util_pct),
        .period_ns = slowest_period_ns(inventory, result->usage.total.basis),
    };
    struct grid grid = {0};
    int rc = make_grid(inventory, cpu, &grid);
    if (rc == 0)
        rc = fill_curve(inventory, result, &grid, cpu, curve);
    free(grid.times_ns);
    return rc < 0 ? rc : curve_add_levels(inventory, curve);
}

size_t curve_find(const struct curve *curve, int64_t time_ns)
{
    size_t low = 0, high = curve->knot_count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(curve->knots[middle].time_ns <= time_ns ? &low : &high) = middle;
    }
    return low;
}

void curve_clear(struct curve *curve)
{
    free(curve->knots);
    free(curve->levels);
    *curve = (struct curve){0};
}
