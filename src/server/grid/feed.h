/* Keeps a provider's history whole: the latest values first, then whatever older ones it lacks. */
#pragma once

#include "server/module.h"
#include "server/web_client.h"

struct feed;

struct service {
    const char *name, *title, *explanation;
    int64_t first_s;  /* it has nothing from before */
    int64_t recent_s; /* values so new are asked for in every period, until they have come */
    int64_t span_s;   /* the most that one fetch may ask for */
    /* Calls feed_add for each value of the span; more do no harm. Fails as web_get does. */
    int (*fetch)(struct feed *feed, int64_t from_s, int64_t to_s, struct error *err);
    /* Likewise for the time to come; NULL if it has no forecast. */
    int (*forecast)(struct feed *feed, struct error *err);
};

extern const struct service rte_service, emaps_service, watttime_service, uk_service;

struct grid_point {
    int64_t begin_s, end_s;
    double g_per_kwh;
    bool final;
    size_t order;
};

struct feed {
    const struct service *service;
    struct web web;
    const char *zone, *signal, *secret_file; /* as far as the service has them */
    double period_s;
    char session[WEB_SECRET_BYTES + 32]; /* the header that a login gave */
    int64_t session_until_s;

    struct grid_point *points;
    size_t point_count;
    bool out_of_memory;

    int64_t recent_due_ns, sweep_due_ns;
    int64_t swept_to_s;   /* the sweep for older values runs backwards, and has come so far */
    unsigned failures;    /* in a row */
    struct error refusal; /* of older values, as last logged */

    int64_t reach_s; /* how much further ahead than usual values may lie */
    int64_t forecast_due_ns;
    struct error forecast_failure;
};

/* A time of -1, or a value that is missing or impossible, adds nothing. */
void feed_add(struct feed *feed, int64_t begin_s, int64_t length_s, double g_per_kwh, bool final);

/* Stores the values that were added, within a transaction. */
void feed_put_points(struct feed *feed, struct store *store, const char *name);
void feed_drop_points(struct feed *feed);

/* Tells one zone's or signal's values from another's. */
#define FEED_SOURCE_BYTES 256
const char *feed_source(const struct feed *feed, char source[FEED_SOURCE_BYTES]);

/* A task's function. */
int feed_run(void *state, struct task_run *run, struct error *err);
