/* The count, mean, deviation and range of some values, gathered one at a time. */
#pragma once

#include <math.h>
#include <stdint.h>

/* All zero when empty. */
struct spread {
    uint64_t count;
    double mean, squares, least, most; /* squares: of the differences from the mean, summed */
};

/* Welford's update, which loses nothing when the values are nearly equal. NAN is left out. */
static inline void spread_add(struct spread *spread, double value)
{
    if (isnan(value))
        return;
    if (!spread->count++)
        spread->least = spread->most = value;
    double step = value - spread->mean;
    spread->mean += step / (double)spread->count;
    spread->squares += step * (value - spread->mean);
    spread->least = value < spread->least ? value : spread->least;
    spread->most = value > spread->most ? value : spread->most;
}

void spread_merge(struct spread *all, const struct spread *part);

/* The sample standard deviation; NAN for fewer than two values. */
double spread_deviation(const struct spread *spread);
