/* A run's readings over time, as CSV with one value to a row. See docs/reference/python.md. */
#pragma once

#include <stdio.h>

#include "cli/load/list.h"
#include "cli/series_claims.h"

/* What the recordings of one run share. Start it zeroed, but for out; clear its claims. */
struct series {
    FILE *out;
    bool has_heading;
    struct claims claims;
};

/* Writes one recording's rows, in memory that does not grow with its length. */
int series_add(struct series *series, const struct listed_recording *listed,
               struct recording_outcome *outcome, struct error *err);
