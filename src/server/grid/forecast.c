#include "server/grid/forecast.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "server/grid/history.h"
#include "server/log.h"
#include "server/store/factors.h"

#define PERIODS_BETWEEN_FORECASTS 4
#define PERIODS_AFTER_REFUSAL 96

const char *forecast_name(char name[FORECAST_NAME_BYTES], const char *provider)
{
    snprintf(name, FORECAST_NAME_BYTES, "@forecast/%s", provider);
    return name;
}

/* An empty reply leaves the last forecast, unless that was for another zone. */
static int replace(struct feed *feed, struct store *store, struct error *err)
{
    char name[FORECAST_NAME_BYTES], source[FEED_SOURCE_BYTES];
    forecast_name(name, feed->service->name);
    store_begin(store);
    history_claim(store, name, feed_source(feed, source));
    if (feed->point_count) {
        store_clear_factors(store, name);
        feed_put_points(feed, store, name);
        store_set_number(store, name, time(NULL));
    }
    return store_commit(store, err);
}

void forecast_renew(struct feed *feed, struct store *store)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!feed->service->forecast || now_ns < feed->forecast_due_ns)
        return;
    struct error err, cause;
    feed->reach_s = FORECAST_DAYS * DAY_S;
    int rc = feed->service->forecast(feed, &err);
    feed->reach_s = 0;
    if (rc < 0)
        feed_drop_points(feed);
    if (replace(feed, store, &cause) < 0 && rc == 0)
        rc = error_set(&err, -EIO, "%s", cause.text);
    feed_drop_points(feed);
    if (rc < 0 && !*feed->web.stopping && strcmp(feed->forecast_failure.text, err.text) != 0)
        server_log("%s: no forecast: %s", feed->service->name, err.text);
    feed->forecast_failure = rc < 0 ? err : (struct error){""};
    /* Free plans have none. */
    int periods =
        rc == -EACCES || rc == -ENOENT ? PERIODS_AFTER_REFUSAL : PERIODS_BETWEEN_FORECASTS;
    feed->forecast_due_ns = now_ns + (int64_t)(periods * feed->period_s * 1e9);
}
