/* A host's total energy, CPU time and GPU memory at any moment of the window. */
#pragma once

#include "analysis/inventory.h"

/* Sums since the window began, at a time when some counted channel was read. */
struct knot {
    int64_t time_ns;
    uint64_t uj;
    double busy_ns, capacity_ns;
    /* Up to the next knot. */
    double per_ns;          /* 1 / the time to it */
    double step_uj, sag_uj; /* at part x of the way, uj has grown by x * (step + sag * (x - 1)) */
};

struct level {
    int64_t begin_ns, end_ns;
    int64_t reach_ns; /* the latest end so far */
    double bytes;
};

struct curve {
    struct knot *knots; /* at least two; the last has the host's total */
    size_t knot_count;
    struct level *levels; /* of the fullest GPU, in order of beginning */
    size_t level_count;
    enum basis basis;
    bool has_util;
    int64_t period_ns; /* of the slowest source that the energy comes from */
};

/* Call it once the result has its totals, and clear the curve in any case. */
int curve_build(const struct inventory *inventory, const struct load *load,
                const struct host_result *result, struct curve *curve);
void curve_clear(struct curve *curve);

struct curve_point {
    uint64_t uj;
    double busy_ns, capacity_ns;
};

size_t curve_find(const struct curve *curve, int64_t time_ns);

/* The time lies in the window. A hint starts at 0, and makes nearby times quick. */
static inline struct curve_point curve_at(const struct curve *curve, int64_t time_ns, size_t *hint)
{
    const struct knot *knot = &curve->knots[*hint];
    if (time_ns < knot->time_ns || time_ns >= knot[1].time_ns)
        knot = &curve->knots[ *hint = curve_find(curve, time_ns)];
    if (time_ns >= knot[1].time_ns)
        return (struct curve_point){knot[1].uj, knot[1].busy_ns, knot[1].capacity_ns};
    double part = (double)(time_ns - knot->time_ns) * knot->per_ns;
    return (struct curve_point){
        knot->uj + (uint64_t)(int64_t)(part * (knot->step_uj + knot->sag_uj * (part - 1)) + 0.5),
        knot->busy_ns + part * (knot[1].busy_ns - knot->busy_ns),
        knot->capacity_ns + part * (knot[1].capacity_ns - knot->capacity_ns),
    };
}

/* The peak of the readings wholly within a span or, if none is, of those that it touches. */
double curve_gpu_memory(const struct curve *curve, int64_t begin_ns, int64_t end_ns, size_t *hint);

/* The part of curve_build that gathers the levels. */
int curve_add_levels(const struct inventory *inventory, struct curve *curve);
