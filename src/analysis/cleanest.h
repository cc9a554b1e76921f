/* The start at which a job of steady power would emit least, by a forecast of carbon intensity. */
#pragma once

#include "analysis/step_series.h"

/* Times are Unix seconds, and intensities the means over the job's length. */
struct cleanest {
    int64_t start_s;
    double g_per_kwh;
    int64_t first_s, last_s; /* the starts that the forecast covers, of those allowed */
    double first_g_per_kwh;
};

/*
 * Of the starts from earliest_s to latest_s for which the forecast has no hole; the earliest of
 * equals. -ENODATA if there is none.
 */
int cleanest_find(const struct step_series *forecast, int64_t earliest_s, int64_t latest_s,
                  int64_t length_s, struct cleanest *cleanest);
