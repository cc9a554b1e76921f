/* One channel's intervals at full resolution. They are kept only where a curve is needed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stretch {
    int64_t begin_ns, end_ns;
    double amount; /* for a GPU's memory, the most that was held */
    double tilt;   /* (last rate - first rate) / their sum; 0 where the rate is even */
};

/* All zero when empty. The stretches are in order of time. */
struct trace {
    struct stretch *stretches;
    size_t count;
    struct sketch *sketch; /* if not NULL, it is given each stretch too */
    bool only_sketched;    /* none is kept here */
    bool skips_zeros;
    bool out_of_memory;
};

void trace_add(struct trace *trace, struct stretch stretch);

/* Adds weight times the amount up to each of the times, which rise, to its sum. */
void trace_sum_into(const struct trace *trace, double weight, const int64_t *times_ns, size_t count,
                    double *sums);

/* Adds the ends of its stretches to rising times, in a new array. There is at least one in all. */
int trace_merge_times(const struct trace *trace, int64_t **times_ns, size_t *count);

void trace_clear(struct trace *trace);
