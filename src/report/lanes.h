/* The hosts' profiles on one time axis, along which rounds follow each other without a pause. */
#pragma once

#include "analysis/chart/profile.h"
#include "report/report.h"

#define GRID_MAX_STEPS 1024

/* Equal steps, but for the last, which ends with the span. */
struct grid {
    double span_s, step_s;
    size_t count;
};

struct grid grid_even(double span_s, size_t count);
double grid_edge_s(const struct grid *grid, size_t edge);

/* Any number of courses, gathered on a grid. A step that none of them reaches is NAN. */
struct fold {
    const struct grid *grid;
    enum fold_kind kind;
    bool any;
    double values[GRID_MAX_STEPS], weights_s[GRID_MAX_STEPS];
};

void fold_start(struct fold *fold, const struct grid *grid, enum fold_kind kind);

enum lane_kind {
    LANES_OF_HOSTS,
    LANES_OF_GPUS,
    LANES_OF_ROUNDS /* each begins at 0 */
};

/* One recording's part of a lane. */
struct leg {
    const struct host_result *host;
    const char *gpu; /* empty unless the lanes are GPUs */
    const struct course *courses;
    double start_s;
};

/* The course is first made as coarse as step_s, lest hosts with finer profiles seem to differ. */
void fold_add(struct fold *fold, const struct course *course, const struct leg *leg, double step_s);

struct lanes {
    struct leg *legs; /* lane after lane; only hosts with a profile have any */
    size_t leg_count;
    size_t *firsts; /* each lane's first leg, and then leg_count */
    size_t count;
    struct text_list names;
    double span_s, step_s; /* the step is the coarsest leg's */
    double *breaks_s;      /* where the second and later rounds begin */
    size_t break_count;
};

/* Fails only for want of memory. Clear the lanes in any case. */
int lanes_build(const struct report *report, enum lane_kind kind, struct lanes *lanes);
void lanes_clear(struct lanes *lanes);

/* As fine as the hosts' profiles allow. For one host, it is that profile's own. */
struct grid lanes_grid(const struct lanes *lanes);

#define ALL_LANES SIZE_MAX

/* Starts the fold, and adds that course of a lane or of all. False if they have no such course. */
bool lanes_fold(const struct lanes *lanes, size_t lane, int course, const struct grid *grid,
                enum fold_kind kind, struct fold *fold);
