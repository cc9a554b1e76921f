#include "analysis/step_series.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* So many like intervals in a row are a rhythm, as when hourly prices turn quarter-hourly. */
#define RHYTHM_INTERVALS 3

size_t step_series_find(const struct step_series *series, int64_t unix_ns)
{
    size_t low = 0, high = series->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->steps[middle].end_ns <= unix_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool step_series_next_hole(const struct step_series *series, int64_t limit_ns, int64_t *begin_ns,
                           int64_t *end_ns)
{
    size_t i = step_series_find(series, *begin_ns);
    for (; i < series->count && series->steps[i].begin_ns <= *begin_ns && *begin_ns < limit_ns; i++)
        *begin_ns = series->steps[i].end_ns;
    bool resumes = i < series->count && series->steps[i].begin_ns < limit_ns;
    *end_ns = resumes ? series->steps[i].begin_ns : limit_ns;
    return *begin_ns < limit_ns;
}

/* The step at this index, cut to the span. False if it lies past it. */
static bool step_within(const struct step_series *series, size_t index, int64_t from_ns,
                        int64_t to_ns, struct step *step)
{
    if (index >= series->count || series->steps[index].begin_ns >= to_ns)
        return false;
    *step = series->steps[index];
    step->begin_ns = step->begin_ns > from_ns ? step->begin_ns : from_ns;
    step->end_ns = step->end_ns < to_ns ? step->end_ns : to_ns;
    return true;
}

bool step_series_agree(const struct step_series *a, const struct step_series *b, int64_t from_ns,
                       int64_t to_ns)
{
    for (size_t i = step_series_find(a, from_ns), k = step_series_find(b, from_ns);; i++, k++) {
        struct step left, right;
        bool in_a = step_within(a, i, from_ns, to_ns, &left);
        bool in_b = step_within(b, k, from_ns, to_ns, &right);
        if (!in_a || !in_b)
            return in_a == in_b;
        if (left.begin_ns != right.begin_ns || left.end_ns != right.end_ns ||
            left.value != right.value)
            return false;
    }
}

void step_series_weigh(const struct step_series *series, int64_t from_ns, int64_t to_ns,
                       double amount, progress_fn *progress, void *self, struct weighing *sum)
{
    struct step step;
    for (size_t i = step_series_find(series, from_ns);
         from_ns < to_ns && step_within(series, i, from_ns, to_ns, &step); i++) {
        double part = (double)(step.end_ns - step.begin_ns) / (double)(to_ns - from_ns);
        if (progress) {
            double before = step.begin_ns == from_ns ? 0 : progress(self, step.begin_ns);
            part = (step.end_ns == to_ns ? 1 : progress(self, step.end_ns)) - before;
        }
        sum->covered += amount * part;
        sum->weighted += amount * part * step.value;
    }
}

/* Months differ in length, and so do days when the clocks change. */
static bool are_alike(int64_t a_ns, int64_t b_ns)
{
    return llabs(a_ns - b_ns) <= (a_ns > b_ns ? a_ns : b_ns) / 8;
}

static int64_t interval_ns(const struct step_series *series, size_t index)
{
    return series->steps[index + 1].begin_ns - series->steps[index].begin_ns;
}

static int compare_lengths(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

/* Sets each interval's length if it keeps a rhythm, and 0 if not. Returns how many do. */
static size_t find_rhythms(const struct step_series *series, int64_t median_ns, int64_t *rhythms_ns)
{
    size_t count = series->count - 1, kept = 0;
    for (size_t first = 0, end; first < count; first = end) {
        int64_t length_ns = interval_ns(series, first);
        for (end = first + 1; end < count && are_alike(interval_ns(series, end), length_ns);)
            end++;
        bool keeps = end - first >= RHYTHM_INTERVALS || are_alike(length_ns, median_ns);
        for (size_t i = first; i < end; i++)
            rhythms_ns[i] = keeps ? interval_ns(series, i) : 0;
        kept += keeps ? end - first : 0;
    }
    return kept;
}

/* A night of 9 hours and a day of 15 are two steps; 1 hour and then 2 or 3 lack rows. */
static bool skips_rows(int64_t length_ns, int64_t usual_ns)
{
    double rows = (double)length_ns / (double)usual_ns;
    return rows > 3 || (rows > 1.5 && fabs(rows - (int)(rows + 0.5)) < 0.15);
}

int step_series_infer_ends(struct step_series *series)
{
    size_t count = series->count - 1;
    int64_t *lengths_ns = calloc(count, sizeof *lengths_ns);
    if (!lengths_ns)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        lengths_ns[i] = interval_ns(series, i);
    qsort(lengths_ns, count, sizeof *lengths_ns, compare_lengths);
    int64_t usual_ns = lengths_ns[(count - 1) / 2];
    /* A tariff that lists only its changes has no rhythm, and so no holes. */
    bool even = 5 * find_rhythms(series, usual_ns, lengths_ns) > 3 * count;
    for (size_t i = 0; i < count; i++) {
        int64_t length_ns = interval_ns(series, i);
        usual_ns = even && lengths_ns[i] ? lengths_ns[i] : usual_ns;
        bool skips = even && skips_rows(length_ns, usual_ns);
        series->steps[i].end_ns = series->steps[i].begin_ns + (skips ? usual_ns : length_ns);
    }
    struct step *last = &series->steps[count];
    if (__builtin_add_overflow(last->begin_ns, usual_ns, &last->end_ns))
        last->end_ns = INT64_MAX;
    free(lengths_ns);
    return 0;
}

void step_series_clear(struct step_series *series)
{
    free(series->steps);
    *series = (struct step_series){0};
}
