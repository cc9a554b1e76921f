/* A factor that changes in steps over time, such as a carbon intensity or a price. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct step {
    int64_t begin_ns, end_ns; /* Unix time; the end is not part of it */
    double value;
};

/* The steps are in order and do not overlap. Between them there may be holes. */
struct step_series {
    struct step *steps;
    size_t count;
};

/* The first step that ends after the time, or the count. */
size_t step_series_find(const struct step_series *series, int64_t unix_ns);

/* The first stretch from *begin_ns up to limit_ns that has no value. False if there is none. */
bool step_series_next_hole(const struct step_series *series, int64_t limit_ns, int64_t *begin_ns,
                           int64_t *end_ns);

/* Whether two series say the same of a span. */
bool step_series_agree(const struct step_series *a, const struct step_series *b, int64_t from_ns,
                       int64_t to_ns);

/*
 * Gives ends to steps that have only their beginnings, which rise; there are at least two. Each
 * lasts until the next, except where an evenly spaced series skips a row: that leaves a hole.
 */
int step_series_infer_ends(struct step_series *series);

void step_series_clear(struct step_series *series);

/* An amount, such as energy, weighed by a series. These add up. */
struct weighing {
    double covered;  /* the part of the amount that fell in steps */
    double weighted; /* that part, each piece times its step's value */
};

/* The part of an amount, from 0 to 1, that had come by a time. It is asked for rising times. */
typedef double progress_fn(void *self, int64_t unix_ns);

/* Adds an amount that came between two times; evenly, if progress is NULL. */
void step_series_weigh(const struct step_series *series, int64_t from_ns, int64_t to_ns,
                       double amount, progress_fn *progress, void *self, struct weighing *sum);

/* The whole amount times its factors, with a fixed one for what fell outside the steps. */
static inline double weighing_total(struct weighing weighing, double amount, double fixed)
{
    double outside = amount - weighing.covered;
    /* What rounding leaves must not turn a cost of 0 into 1e-17. */
    return weighing.weighted + (outside < 1e-12 * amount ? 0 : outside * fixed);
}
