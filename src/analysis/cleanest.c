#include "analysis/cleanest.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

#define ROUNDING 1e-9

struct search {
    struct step_series steps; /* a stretch with no hole */
    double *sums;             /* of intensity times seconds, up to each step */
    int64_t earliest_s, latest_s, length_s;
    bool found;
    struct cleanest *best;
};

static double sum_until(const struct search *search, int64_t at_s)
{
    size_t i = step_series_find(&search->steps, at_s * NS_PER_S);
    if (i == search->steps.count)
        return search->sums[i];
    const struct step *step = &search->steps.steps[i];
    return search->sums[i] + step->value * ((double)at_s - clock_seconds(step->begin_ns));
}

static void try_start(struct search *search, int64_t start_s)
{
    const struct step *steps = search->steps.steps;
    struct cleanest *best = search->best;
    if (start_s < search->earliest_s || start_s > search->latest_s ||
        start_s * NS_PER_S < steps[0].begin_ns ||
        start_s + search->length_s > steps[search->steps.count - 1].end_ns / NS_PER_S)
        return;
    double mean = (sum_until(search, start_s + search->length_s) - sum_until(search, start_s)) /
                  (double)search->length_s;
    if (!search->found)
        *best = (struct cleanest){start_s, mean, start_s, start_s, mean};
    search->found = true;
    double gain = best->g_per_kwh - mean, noise = ROUNDING * (1 + best->g_per_kwh);
    if (gain > noise || (gain >= -noise && start_s < best->start_s)) {
        best->start_s = start_s;
        best->g_per_kwh = mean;
    }
    if (start_s < best->first_s) {
        best->first_s = start_s;
        best->first_g_per_kwh = mean;
    }
    best->last_s = start_s > best->last_s ? start_s : best->last_s;
}

/* The mean is linear in the start, but where the job's start or end crosses the edge of a step. */
static void try_stretch(struct search *search)
{
    const struct step *steps = search->steps.steps;
    search->sums[0] = 0;
    for (size_t i = 0; i < search->steps.count; i++)
        search->sums[i + 1] = search->sums[i] + steps[i].value * (clock_seconds(steps[i].end_ns) -
                                                                  clock_seconds(steps[i].begin_ns));
    try_start(search, search->earliest_s);
    try_start(search, search->latest_s);
    for (size_t i = 0; i < search->steps.count; i++) {
        try_start(search, steps[i].begin_ns / NS_PER_S + (steps[i].begin_ns % NS_PER_S > 0));
        try_start(search, steps[i].end_ns / NS_PER_S - search->length_s);
    }
}

int cleanest_find(const struct step_series *forecast, int64_t earliest_s, int64_t latest_s,
                  int64_t length_s, struct cleanest *cleanest)
{
    size_t first = step_series_find(forecast, earliest_s * NS_PER_S);
    struct search search = {.sums = malloc((forecast->count - first + 1) * sizeof *search.sums),
                            .earliest_s = earliest_s,
                            .latest_s = latest_s,
                            .length_s = length_s,
                            .best = cleanest};
    if (!search.sums)
        return -ENOMEM;
    for (size_t end; first < forecast->count; first = end) {
        const struct step *steps = forecast->steps;
        for (end = first + 1;
             end < forecast->count && steps[end].begin_ns == steps[end - 1].end_ns;)
            end++;
        search.steps = (struct step_series){forecast->steps + first, end - first};
        try_stretch(&search);
    }
    free(search.sums);
    return search.found ? 0 : -ENODATA;
}
