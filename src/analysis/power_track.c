#include "analysis/power_track.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

int power_track_add(struct power_track *track, int64_t unix_ns, double joules)
{
    double known_j = isnan(joules) ? 0 : joules;
    struct track_point *last = track->count ? &track->points[track->count - 1] : NULL;
    if (last && unix_ns <= last->unix_ns) {
        last->joules += unix_ns == last->unix_ns ? known_j : 0;
        return 0;
    }
    double so_far_j = last ? last->joules + known_j : 0;
    struct track_point *point = ARRAY_ADD(track->points, track->count);
    if (!point)
        return -ENOMEM;
    *point = (struct track_point){unix_ns, so_far_j, isnan(joules)};
    return 0;
}

int power_track_append(struct power_track *track, const struct power_track *later)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < later->count; i++) {
        const struct track_point *point = &later->points[i];
        rc = power_track_add(track, point->unix_ns,
                             !i || point->gap ? NAN : point->joules - point[-1].joules);
    }
    track->period_ns = later->period_ns > track->period_ns ? later->period_ns : track->period_ns;
    return rc;
}

bool power_track_is_gap(int64_t interval_ns, int64_t period_ns)
{
    return interval_ns > NS_PER_S && interval_ns / 7 > period_ns / 2;
}

/* The first point after the time, or the count. */
static size_t find_after(const struct power_track *track, int64_t unix_ns)
{
    size_t after = 0;
    for (size_t left = track->count; left;) {
        size_t half = left / 2;
        bool passed = track->points[after + half].unix_ns <= unix_ns;
        after += passed ? half + 1 : 0;
        left = passed ? left - half - 1 : half;
    }
    return after;
}

void power_track_mark_gap(struct power_track *track, int64_t from_ns, int64_t to_ns)
{
    for (size_t i = find_after(track, from_ns);
         i < track->count && (!i || track->points[i - 1].unix_ns < to_ns); i++)
        track->points[i].gap = true;
}

/* The time lies between this point and the one before. */
static double joules_at(const struct track_point *point, int64_t unix_ns)
{
    double part = (double)(point->unix_ns - unix_ns) / (double)(point->unix_ns - point[-1].unix_ns);
    return point->joules - part * (point->joules - point[-1].joules);
}

double power_track_watts(const struct power_track *track, int64_t from_ns, int64_t to_ns)
{
    size_t first = find_after(track, from_ns);
    for (size_t i = first; first && i < track->count && !track->points[i].gap; i++) {
        if (track->points[i].unix_ns >= to_ns)
            return (joules_at(&track->points[i], to_ns) -
                    joules_at(&track->points[first], from_ns)) /
                   clock_seconds(to_ns - from_ns);
    }
    return NAN;
}

void power_track_clear(struct power_track *track)
{
    free(track->points);
    *track = (struct power_track){0};
}
