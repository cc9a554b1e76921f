/* Folds what the store of time series holds into a plot, beside what the database still has. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "server/remote/link.h"
#include "server/remote/remote.h"

#define STEPS_AT_ONCE 1000
#define REST_NS (3 * NS_PER_S)

struct lookup {
    struct remote *remote;
    struct store *store;
    int64_t node, part;
    struct plot *plot;
    char site[SITE_LABEL_BYTES];
    struct remote_span span;
    int64_t hour_s;    /* that is being read sample by sample, ... */
    struct plot local; /* ... and what the database has of it, by the second */
    bool has_asked;
    int rc;
    struct error err;
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/*
 * The threads that wait here also answer about totals. So once the store has not answered, only one
 * request at a time tries it again.
 */
static bool may_ask(struct lookup *lookup)
{
    struct remote *remote = lookup->remote;
    int64_t until_ns = remote->resting_until_ns, now_ns = clock_monotonic_ns();
    if (until_ns && !lookup->has_asked && lookup->rc == 0) {
        int64_t next_ns = now_ns + (int64_t)(remote->timeout_s * 1e9) + REST_NS;
        if (now_ns < until_ns ||
            !atomic_compare_exchange_strong(&remote->resting_until_ns, &until_ns, next_ns))
            lookup->rc = error_set(&lookup->err, -EAGAIN, "it did not answer a moment ago");
    }
    lookup->has_asked |= lookup->rc == 0;
    return lookup->rc == 0 && !store_has_failed(lookup->store);
}

static void fold_samples(void *self, const struct remote_series *series)
{
    struct lookup *lookup = self;
    int64_t values[HOUR_S];
    struct track track = series->track;
    track.values = values;
    series_fill(series, lookup->hour_s, values);
    const struct plot_line *local = plot_find_line(&lookup->local, track.quantity, track.device);
    for (int64_t i = 0; local && i < HOUR_S / track.step_s; i++) {
        if (local->points[i * track.step_s].seconds > 0)
            values[i] = 0;
    }
    tracks_fold(&(struct tracks){&track, 1}, lookup->hour_s, lookup->plot);
}

static void read_hour(struct lookup *lookup, int64_t hour_s)
{
    if (hour_s < lookup->span.from_s || hour_s >= lookup->span.to_s || !may_ask(lookup))
        return;
    lookup->hour_s = hour_s;
    lookup->local = (struct plot){hour_s, 1, HOUR_S};
    store_read_curves(lookup->store, lookup->node, lookup->part, &lookup->local);
    lookup->rc = link_read_hour(lookup->remote, lookup->site, lookup->span.label, hour_s,
                                fold_samples, lookup, &lookup->err);
    lookup->plot->failed |= lookup->local.failed;
    plot_clear(&lookup->local);
}

static void fold_statistic(void *self, const struct remote_series *series)
{
    struct plot *plot = ((struct lookup *)self)->plot;
    struct plot_line *line = plot_find_line(plot, series->track.quantity, series->track.device);
    int64_t at_s, step_s = series->track.step_s;
    double value;
    plot->finest_step_s = plot->finest_step_s ? least(plot->finest_step_s, step_s) : step_s;
    for (size_t i = 0; line && series_point(series, i, &at_s, &value); i++) {
        if (at_s < plot->from_s || (at_s - plot->from_s) / plot->step_s >= (int64_t)plot->count)
            continue;
        struct plot_point *point = &line->points[(at_s - plot->from_s) / plot->step_s];
        if (strcmp(series->statistic, "count") == 0)
            point->seconds += value * (double)step_s;
        else if (strcmp(series->statistic, "sum") == 0)
            point->sum += value * (double)step_s;
        else
            point->peak = fmax(point->peak, value);
    }
}

/* The store adds up each step. One that the stretch's edge cuts is asked for by itself. */
static void read_steps(struct lookup *lookup, int64_t from_s, int64_t to_s)
{
    const struct plot *plot = lookup->plot;
    for (int64_t at_s = from_s; at_s < to_s;) {
        int64_t rest_s = plot->step_s - (at_s - plot->from_s) % plot->step_s;
        struct plot piece = {at_s, least(rest_s, to_s - at_s), 1};
        if (piece.step_s == plot->step_s)
            piece.count = (size_t)least((to_s - at_s) / plot->step_s, STEPS_AT_ONCE);
        at_s += (int64_t)piece.count * piece.step_s;
        if (at_s > lookup->span.from_s && piece.from_s < lookup->span.to_s && may_ask(lookup))
            lookup->rc = link_read_steps(lookup->remote, lookup->site, lookup->span.label, &piece,
                                         fold_statistic, lookup, &lookup->err);
    }
}

static void read_span(struct lookup *lookup)
{
    const struct plot *plot = lookup->plot;
    const struct remote_span *span = &lookup->span;
    int64_t end_s = plot->from_s + (int64_t)plot->count * plot->step_s;
    /* Otherwise a sample would have to be split between two steps. */
    bool is_aligned = plot->from_s % span->step_s == 0 && plot->step_s % span->step_s == 0;
    int64_t at_s = plot->from_s + most(0, floor_to(span->from_s - plot->from_s, plot->step_s));
    while (at_s < least(end_s, span->to_s) && lookup->rc == 0) {
        int64_t hour_s =
            is_aligned ? store_next_local_hour_s(lookup->store, lookup->node, lookup->part, at_s)
                       : floor_to(most(at_s, span->from_s), HOUR_S);
        if (is_aligned)
            read_steps(lookup, at_s, least(hour_s, end_s));
        if (hour_s >= end_s)
            return;
        read_hour(lookup, hour_s);
        at_s = hour_s + HOUR_S;
    }
}

void remote_read_curves(struct remote *remote, struct store *store, int64_t node, int64_t part,
                        struct plot *plot)
{
    struct lookup lookup = {remote, store, node, part, plot};
    store_read_curves(store, node, part, plot);
    if (!remote || !store_find_remote_span(store, node, part, &lookup.span))
        return;
    store_get_cursor(store, SITE_CURSOR, lookup.site, sizeof lookup.site);
    read_span(&lookup);
    if (lookup.has_asked)
        remote->resting_until_ns = lookup.rc == -ETIMEDOUT ? clock_monotonic_ns() + REST_NS : 0;
    if (plot->failed)
        store_no_memory(store);
    if (lookup.rc == 0)
        return;
    error_format(&lookup.err, "the store of curves failed: %s", lookup.err.text);
    store_fail(store, -EIO, lookup.err.text);
}
