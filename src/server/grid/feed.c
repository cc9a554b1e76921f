#include "server/grid/feed.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/grid/forecast.h"
#include "server/grid/history.h"
#include "server/log.h"
#include "server/store/factors.h"
#include "server/store/usage.h"

#define MOST_G_PER_KWH 5000
#define PERIODS_BETWEEN_SWEEPS 96
#define SWEEP_PAUSE_S 2
#define SWEEP_TRIES 3
#define FIRST_RETRY_S 60

void feed_add(struct feed *feed, int64_t begin_s, int64_t length_s, double g_per_kwh, bool final)
{
    if (begin_s < feed->service->first_s - DAY_S || begin_s > time(NULL) + DAY_S + feed->reach_s ||
        length_s <= 0 || length_s > DAY_S || !(g_per_kwh >= 0 && g_per_kwh <= MOST_G_PER_KWH))
        return;
    struct grid_point *point = ARRAY_ADD(feed->points, feed->point_count);
    if (point)
        *point =
            (struct grid_point){begin_s, begin_s + length_s, g_per_kwh, final, feed->point_count};
    feed->out_of_memory |= !point;
}

static int by_time(const void *first, const void *second)
{
    const struct grid_point *a = first, *b = second;
    if (a->begin_s != b->begin_s)
        return a->begin_s < b->begin_s ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

/* Of two values for one time, the later in the reply counts. */
static bool put_points(struct store *store, const struct feed *feed, const char *name, bool final)
{
    struct step_series series = {calloc(feed->point_count, sizeof *series.steps)};
    for (size_t i = 0; series.steps && i < feed->point_count; i++) {
        const struct grid_point *point = &feed->points[i];
        int64_t end_s = point->end_s;
        if (i + 1 < feed->point_count && point[1].begin_s < end_s)
            end_s = point[1].begin_s;
        if (point->final == final && end_s > point->begin_s)
            series.steps[series.count++] =
                (struct step){point->begin_s * NS_PER_S, end_s * NS_PER_S, point->g_per_kwh};
    }
    store_put_factors(store, name, &series, final);
    bool done = series.steps != NULL;
    free(series.steps);
    return done;
}

void feed_put_points(struct feed *feed, struct store *store, const char *name)
{
    qsort(feed->points, feed->point_count, sizeof *feed->points, by_time);
    feed->out_of_memory |=
        !put_points(store, feed, name, false) || !put_points(store, feed, name, true);
}

void feed_drop_points(struct feed *feed)
{
    free(feed->points);
    feed->points = NULL;
    feed->point_count = 0;
    feed->out_of_memory = false;
}

const char *feed_source(const struct feed *feed, char source[FEED_SOURCE_BYTES])
{
    snprintf(source, FEED_SOURCE_BYTES, "%s %s", feed->zone, feed->signal);
    return source;
}

static int fetch_and_store(struct feed *feed, struct store *store, int64_t from_s, int64_t to_s,
                           struct error *err)
{
    int rc = feed->service->fetch(feed, from_s, to_s, err);
    if (rc == 0 && feed->point_count) {
        char source[FEED_SOURCE_BYTES];
        store_begin(store);
        history_claim(store, feed->service->name, feed_source(feed, source));
        feed_put_points(feed, store, feed->service->name);
        rc = store_commit(store, err);
    }
    if (rc == 0 && feed->out_of_memory)
        rc = error_no_memory(err);
    feed_drop_points(feed);
    return rc;
}

/* Narrows a span to its first and last missing values; it is empty if there are none. */
static int find_missing(const struct feed *feed, struct store *store, int64_t *from_s,
                        int64_t *to_s, struct error *err)
{
    char source[FEED_SOURCE_BYTES];
    struct step_series missing = {0};
    store_begin_reading(store);
    if (history_is_of(store, feed->service->name, feed_source(feed, source))) {
        store_missing_factors(store, feed->service->name, *from_s, *to_s, &missing);
        *from_s = missing.count ? missing.steps[0].begin_ns / NS_PER_S : *to_s;
        *to_s = missing.count ? missing.steps[missing.count - 1].end_ns / NS_PER_S : *to_s;
    }
    step_series_clear(&missing);
    return store_commit(store, err);
}

static int fill_recent(struct feed *feed, struct store *store, int64_t from_s, struct error *err)
{
    int64_t to_s = ceil_to(time(NULL), QUARTER_S);
    int rc = find_missing(feed, store, &from_s, &to_s, err);
    return rc < 0 || from_s >= to_s ? rc : fetch_and_store(feed, store, from_s, to_s, err);
}

static int64_t oldest_wanted_s(const struct feed *feed, struct store *store)
{
    store_begin_reading(store);
    int64_t first_s = store_first_usage_s(store);
    store_rollback(store);
    if (first_s < 0)
        return INT64_MAX;
    return first_s > feed->service->first_s ? first_s : feed->service->first_s;
}

/* Fetches the next older span that lacks anything. 1 if there was one. */
static int sweep(struct feed *feed, struct store *store, struct error *err)
{
    for (int64_t oldest_s = oldest_wanted_s(feed, store); feed->swept_to_s > oldest_s;) {
        int64_t edge_s = feed->swept_to_s - feed->service->span_s;
        edge_s = edge_s > oldest_s ? edge_s : oldest_s;
        int64_t from_s = edge_s, to_s = feed->swept_to_s;
        int rc = find_missing(feed, store, &from_s, &to_s, err);
        if (rc == 0 && from_s < to_s)
            rc = fetch_and_store(feed, store, from_s, to_s, err);
        if (rc == -EACCES || rc == -ENOENT) {
            if (strcmp(feed->refusal.text, err->text) != 0)
                server_log("%s: older values are not filled in: %s", feed->service->name,
                           err->text);
            feed->refusal = *err;
            feed->swept_to_s = 0;
            return 0;
        }
        /* One span that always fails must not keep the others waiting. */
        if (rc == 0 || (rc != -EAGAIN && feed->failures + 1 >= SWEEP_TRIES))
            feed->swept_to_s = edge_s;
        if (rc < 0 || from_s < to_s)
            return rc < 0 ? rc : 1;
    }
    return 0;
}

static double pause_after(struct feed *feed, int rc)
{
    double pause_s =
        rc == -EAGAIN || rc == -EACCES ? feed->period_s : fmin(FIRST_RETRY_S, feed->period_s);
    pause_s = fmin(ldexp(pause_s, (int)fmin(feed->failures++, 16)), 4 * feed->period_s);
    return fmax(pause_s, fmin(feed->web.retry_after_s, DAY_S));
}

int feed_run(void *state, struct task_run *run, struct error *err)
{
    struct feed *feed = state;
    int64_t now_ns = clock_monotonic_ns(), period_ns = (int64_t)(feed->period_s * 1e9);
    int64_t recent_s = ceil_to(time(NULL) - feed->service->recent_s, HOUR_S);
    feed->web.stopping = run->stopping;
    int rc = 0;
    if (now_ns >= feed->recent_due_ns && (rc = fill_recent(feed, run->store, recent_s, err)) == 0)
        feed->recent_due_ns = now_ns + period_ns;
    if (rc == 0)
        forecast_renew(feed, run->store);
    if (now_ns >= feed->sweep_due_ns && feed->swept_to_s <= oldest_wanted_s(feed, run->store)) {
        feed->swept_to_s = recent_s;
        feed->sweep_due_ns = now_ns + PERIODS_BETWEEN_SWEEPS * period_ns;
    }
    if (rc == 0)
        rc = sweep(feed, run->store, err);
    if (rc < 0) {
        run->pause_s = pause_after(feed, rc);
        return rc;
    }
    feed->failures = 0;
    if (rc > 0)
        run->pause_s = fmin(SWEEP_PAUSE_S, feed->period_s);
    return 0;
}
