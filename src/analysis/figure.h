/* Arithmetic on figures that may be unknown (NAN): an unknown term is left out, not taken as 0. */
#pragma once

#include <math.h>

static inline void figure_add(double *sum, double term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}

static inline void figure_raise(double *highest, double value)
{
    if (isnan(*highest) || value > *highest)
        *highest = value;
}

static inline double figure_clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

struct mean {
    double sum, weight;
};

static inline void mean_add(struct mean *mean, double value, double weight)
{
    if (!isnan(value)) {
        mean->sum += value * weight;
        mean->weight += weight;
    }
}

static inline double mean_value(struct mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}
