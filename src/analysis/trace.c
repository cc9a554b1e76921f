#include "analysis/trace.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/chart/sketch.h"
#include "base/array.h"

void trace_add(struct trace *trace, struct stretch stretch)
{
    if (trace->sketch)
        sketch_add(trace->sketch, stretch);
    if (trace->only_sketched || (trace->skips_zeros && stretch.amount == 0))
        return;
    struct stretch *slot = ARRAY_ADD(trace->stretches, trace->count);
    if (!slot) {
        trace->out_of_memory = true;
        return;
    }
    /* A gap is bridged only once the readings after it are in. */
    for (; slot > trace->stretches && slot[-1].end_ns > stretch.begin_ns; slot--)
        *slot = slot[-1];
    *slot = stretch;
}

void trace_sum_into(const struct trace *trace, double weight, const int64_t *times_ns, size_t count,
                    double *sums)
{
    size_t next = 0;
    double before = 0;
    for (size_t i = 0; i < count; i++) {
        for (; next < trace->count && trace->stretches[next].end_ns <= times_ns[i]; next++)
            before += trace->stretches[next].amount;
        double within = 0;
        if (next < trace->count && trace->stretches[next].begin_ns < times_ns[i]) {
            const struct stretch *stretch = &trace->stretches[next];
            double part = (double)(times_ns[i] - stretch->begin_ns) /
                          (double)(stretch->end_ns - stretch->begin_ns);
            within = stretch->amount * part * (1 + stretch->tilt * (part - 1));
        }
        sums[i] += weight * (before + within);
    }
}

int trace_merge_times(const struct trace *trace, int64_t **times_ns, size_t *count)
{
    int64_t *merged = reallocarray(NULL, *count + 2 * trace->count, sizeof *merged);
    if (!merged)
        return -ENOMEM;
    size_t kept = 0;
    for (size_t old = 0, end = 0; old < *count || end < 2 * trace->count;) {
        const struct stretch *stretch = &trace->stretches[end / 2];
        int64_t time_ns = end == 2 * trace->count ? INT64_MAX
                          : end % 2               ? stretch->end_ns
                                                  : stretch->begin_ns;
        if (old < *count && (*times_ns)[old] <= time_ns)
            time_ns = (*times_ns)[old++];
        else
            end++;
        if (!kept || time_ns > merged[kept - 1])
            merged[kept++] = time_ns;
    }
    free(*times_ns);
    *times_ns = merged;
    *count = kept;
    return 0;
}

void trace_clear(struct trace *trace)
{
    free(trace->stretches);
    *trace = (struct trace){0};
}
