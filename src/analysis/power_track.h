/* One meter's energy over time, or a sum's, with the stretches that it did not see. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct track_point {
    int64_t unix_ns;
    double joules; /* so far */
    bool gap;      /* from the point before to this one */
};

/* All zero when empty. */
struct power_track {
    struct track_point *points;
    size_t count;
    int64_t period_ns; /* between readings */
};

struct host_tracks {
    struct power_track components, node;
};

/* Adds the energy since the last point, or NAN for a gap. Times that do not rise add no point. */
int power_track_add(struct power_track *track, int64_t unix_ns, double joules);

/* Adds a later track, after a gap. */
int power_track_append(struct power_track *track, const struct power_track *later);

/* Whether readings so far apart leave a gap. */
bool power_track_is_gap(int64_t interval_ns, int64_t period_ns);
void power_track_mark_gap(struct power_track *track, int64_t from_ns, int64_t to_ns);

/* The mean over a span; NAN unless all of it was seen. */
double power_track_watts(const struct power_track *track, int64_t from_ns, int64_t to_ns);

void power_track_clear(struct power_track *track);
