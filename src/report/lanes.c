#include "report/lanes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* An overlap of less than this part of a step comes from rounding. */
#define SLIVER 1e-6

struct grid grid_even(double span_s, size_t count)
{
    return (struct grid){span_s, span_s / (double)count, count};
}

double grid_edge_s(const struct grid *grid, size_t edge)
{
    return edge < grid->count ? grid->step_s * (double)edge : grid->span_s;
}

void fold_start(struct fold *fold, const struct grid *grid, enum fold_kind kind)
{
    fold->grid = grid;
    fold->kind = kind;
    fold->any = false;
    for (size_t i = 0; i < grid->count; i++) {
        fold->values[i] = NAN;
        fold->weights_s[i] = 0;
    }
}

static void fold_value(struct fold *fold, size_t step, double value, double overlap_s,
                       double width_s)
{
    double *kept = &fold->values[step];
    fold->any = true;
    fold->weights_s[step] += overlap_s;
    if (fold->kind == FOLD_SUM)
        figure_add(kept, value * overlap_s / width_s);
    else if (isnan(*kept) || (fold->kind == FOLD_LOWEST && value < *kept))
        *kept = value;
    else if (fold->kind == FOLD_MEAN)
        *kept += (value - *kept) * overlap_s / fold->weights_s[step];
    else if (fold->kind == FOLD_HIGHEST)
        figure_raise(kept, value);
}

static void fold_span(struct fold *fold, double value, double from_s, double to_s)
{
    const struct grid *grid = fold->grid;
    size_t step = (size_t)figure_clamp(from_s / grid->step_s, 0, (double)grid->count - 1);
    for (; step < grid->count && grid_edge_s(grid, step) < to_s; step++) {
        double left_s = grid_edge_s(grid, step), right_s = grid_edge_s(grid, step + 1);
        double overlap_s =
            figure_clamp(to_s, left_s, right_s) - figure_clamp(from_s, left_s, right_s);
        if (overlap_s > SLIVER * (to_s - from_s) || overlap_s > SLIVER * (right_s - left_s))
            fold_value(fold, step, value, overlap_s, right_s - left_s);
    }
}

static double course_edge_s(const struct course *course, size_t edge, double runtime_s)
{
    return edge < course->count ? course->step_s * (double)edge : runtime_s;
}

static double merge_steps(const struct course *course, size_t first, size_t end, double runtime_s)
{
    struct mean mean = {0};
    double highest = NAN, depth = NAN;
    for (size_t i = first; i < end; i++) {
        mean_add(&mean, course->values[i],
                 course_edge_s(course, i + 1, runtime_s) - course_edge_s(course, i, runtime_s));
        figure_raise(&highest, course->values[i]);
        figure_raise(&depth, -course->values[i]);
    }
    return course->kind == FOLD_HIGHEST  ? highest
           : course->kind == FOLD_LOWEST ? -depth
                                         : mean_value(mean);
}

void fold_add(struct fold *fold, const struct course *course, const struct leg *leg, double step_s)
{
    if (!course->values)
        return;
    double runtime_s = leg->host->usage.runtime_s;
    size_t group = (size_t)figure_clamp(step_s / course->step_s + 0.5, 1, GRID_MAX_STEPS);
    for (size_t first = 0, end; first < course->count; first = end) {
        end = first + group < course->count ? first + group : course->count;
        double value =
            group > 1 ? merge_steps(course, first, end, runtime_s) : course->values[first];
        if (!isnan(value))
            fold_span(fold, value, leg->start_s + course_edge_s(course, first, runtime_s),
                      leg->start_s + course_edge_s(course, end, runtime_s));
    }
}

static int add_legs(struct lanes *lanes, enum lane_kind kind, const struct host_result *host,
                    double start_s)
{
    const struct profile *profile = host->profile;
    for (size_t i = 0; i < (kind == LANES_OF_GPUS ? profile->gpu_count : 1); i++) {
        struct leg *leg = ARRAY_ADD(lanes->legs, lanes->leg_count);
        if (!leg)
            return -ENOMEM;
        *leg = kind == LANES_OF_GPUS
                   ? (struct leg){host, profile->gpus[i].name, profile->gpus[i].courses, start_s}
                   : (struct leg){host, "", profile->courses, start_s};
        figure_raise(&lanes->step_s, kind == LANES_OF_GPUS ? profile->gpu_step_s : profile->step_s);
    }
    return 0;
}

static int add_round(struct lanes *lanes, enum lane_kind kind, const struct report_round *round)
{
    const struct host_result *end = round->hosts + round->host_count, *earliest = NULL;
    for (const struct host_result *host = round->hosts; host < end; host++) {
        if (host->profile && (!earliest || host->from_unix_ns < earliest->from_unix_ns))
            earliest = host;
    }
    double round_s = kind == LANES_OF_ROUNDS ? 0 : lanes->span_s;
    if (earliest && round_s > 0) {
        double *slot = ARRAY_ADD(lanes->breaks_s, lanes->break_count);
        if (!slot)
            return -ENOMEM;
        *slot = round_s;
    }
    for (const struct host_result *host = round->hosts; earliest && host < end; host++) {
        if (!host->profile)
            continue;
        uint64_t late_ns = (uint64_t)host->from_unix_ns - (uint64_t)earliest->from_unix_ns;
        double start_s = round_s + (double)late_ns / 1e9;
        figure_raise(&lanes->span_s, start_s + host->usage.runtime_s);
        if (add_legs(lanes, kind, host, start_s) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_legs(const void *left, const void *right)
{
    const struct leg *a = left, *b = right;
    int order = strverscmp(a->host->info.name, b->host->info.name);
    return order ? order : strverscmp(a->gpu, b->gpu);
}

static int name_lane(struct lanes *lanes, enum lane_kind kind, const struct leg *leg)
{
    const char *host = leg->host->info.name;
    bool one_host = strcmp(lanes->legs->host->info.name,
                           lanes->legs[lanes->leg_count - 1].host->info.name) == 0;
    char name[sizeof leg->host->info.name + 64];
    if (kind == LANES_OF_ROUNDS)
        snprintf(name, sizeof name, "Round %u", leg->host->round + 1);
    else if (kind == LANES_OF_GPUS)
        snprintf(name, sizeof name, "%s%s%s", one_host ? "" : host, one_host ? "" : " ", leg->gpu);
    return text_list_add(&lanes->names, kind == LANES_OF_HOSTS ? host : name);
}

int lanes_build(const struct report *report, enum lane_kind kind, struct lanes *lanes)
{
    *lanes = (struct lanes){0};
    for (size_t i = 0; i < report->round_count; i++) {
        if (add_round(lanes, kind, &report->rounds[i]) < 0)
            return -ENOMEM;
    }
    if (kind != LANES_OF_ROUNDS && lanes->legs)
        qsort(lanes->legs, lanes->leg_count, sizeof *lanes->legs, compare_legs);
    if (!(lanes->firsts = calloc(lanes->leg_count + 1, sizeof *lanes->firsts)))
        return -ENOMEM;
    for (size_t i = 0; lanes->legs && i < lanes->leg_count; i++) {
        const struct leg *leg = &lanes->legs[i];
        bool goes_on = i && (kind == LANES_OF_ROUNDS ? leg->host->round == leg[-1].host->round
                                                     : compare_legs(leg, leg - 1) == 0);
        if (!goes_on && name_lane(lanes, kind, leg) < 0)
            return -ENOMEM;
        lanes->count += !goes_on;
        lanes->firsts[lanes->count] = i + 1;
    }
    return 0;
}

void lanes_clear(struct lanes *lanes)
{
    free(lanes->legs);
    free(lanes->firsts);
    free(lanes->breaks_s);
    text_list_clear(&lanes->names);
    *lanes = (struct lanes){0};
}

struct grid lanes_grid(const struct lanes *lanes)
{
    double step_s = lanes->step_s;
    if (step_s <= 0)
        return grid_even(1, 1);
    while (lanes->span_s > step_s * GRID_MAX_STEPS)
        step_s *= 2;
    size_t count = (size_t)(lanes->span_s / step_s);
    return (struct grid){lanes->span_s, step_s, count + ((double)count * step_s < lanes->span_s)};
}

bool lanes_fold(const struct lanes *lanes, size_t lane, int course, const struct grid *grid,
                enum fold_kind kind, struct fold *fold)
{
    fold_start(fold, grid, kind);
    size_t end = lane == ALL_LANES ? lanes->leg_count : lanes->firsts[lane + 1];
    double end_s = 0;
    for (size_t i = lane == ALL_LANES ? 0 : lanes->firsts[lane]; i < end; i++) {
        const struct leg *leg = &lanes->legs[i];
        fold_add(fold, &leg->courses[course], leg, lanes->step_s);
        figure_raise(&end_s, leg->start_s + leg->host->usage.runtime_s);
    }
    /* A lane that ends within a step does not draw less there. */
    size_t last = (size_t)figure_clamp(end_s / grid->step_s, 0, (double)grid->count - 1);
    double left_s = grid_edge_s(grid, last);
    if (kind == FOLD_SUM && lane != ALL_LANES && end_s > left_s)
        fold->values[last] *= (grid_edge_s(grid, last + 1) - left_s) / (end_s - left_s);
    return fold->any;
}
