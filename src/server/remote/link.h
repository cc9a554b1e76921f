/* Requests to the store of time series, from any thread. */
#pragma once

#include <pthread.h>

#include "server/store/curves/remote_hours.h"
#include "server/web_client.h"

#define REMOTE_METRIC "jobwatt_curve"
#define SITE_CURSOR "curves/site" /* a random label, so that sites can share a store */
#define SITE_LABEL_BYTES 24
#define MOST_IDLE_LINKS 8

struct remote {
    const char *url, *write_url, *secret_file; /* the last two may be NULL */
    double timeout_s;
    const atomic_bool *stopping;
    _Atomic int64_t resting_until_ns; /* 0 while it answers */
    bool has_run;
    pthread_mutex_t mutex;
    void *idle[MOST_IDLE_LINKS];
    size_t idle_count;
};

/* One series of an answer. A value is in the ledger's unit, but for counts. */
struct remote_series {
    const char *part, *statistic;
    struct track track; /* without values */
    struct json_object *points;
};

typedef void series_fn(void *self, const struct remote_series *series);

/* The samples of an hour. `parts` is one label, or several with | between. */
int link_read_hour(struct remote *remote, const char *site, const char *parts, int64_t hour_s,
                   series_fn *visit, void *self, struct error *err);

/* The statistics "count", "sum" and "max" of each step of the plot, stamped within that step. */
int link_read_steps(struct remote *remote, const char *site, const char *part,
                    const struct plot *plot, series_fn *visit, void *self, struct error *err);

/* False after the last. */
bool series_point(const struct remote_series *series, size_t index, int64_t *at_s, double *value);

/* As a track's. */
void series_fill(const struct remote_series *series, int64_t hour_s, int64_t values[HOUR_S]);

int link_write(struct remote *remote, const struct bytes *compressed, struct error *err);
void link_close(struct remote *remote);
