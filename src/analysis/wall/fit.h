/* Fits a wall model to a node's components and a meter of the whole node. */
#pragma once

#include "analysis/power_track.h"
#include "analysis/wall/model.h"

struct time_span {
    int64_t from_ns, to_ns;
};

struct wall_fit_input {
    const struct power_track *components, *meter;
    struct time_span span; /* on the components' clock; INT64_MIN and INT64_MAX for all of it */
    const struct time_span *excluded;
    size_t excluded_count;
    double lag_s; /* how much later the meter's log shows a change; NAN to find that out */
};

struct wall_fit {
    struct wall_model model; /* but for its node */
    double lag_s;
    double used_s, window_s;
    double seen_pct;    /* the components' part of the meter's energy */
    size_t stray_count; /* windows left out, since the meter was far off the line */
    bool two_levels;    /* no load between the lowest and the highest could be held out */
};

/* -ERANGE if the tracks have no time in common, and -EDOM if they allow no fit. */
int wall_fit(const struct wall_fit_input *input, struct wall_fit *fit, struct error *err);
