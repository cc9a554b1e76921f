/* Electricity Maps, API version 3. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "server/grid/feed.h"

#define QUERY "?zone=%s&emissionFactorType=lifecycle&disableCallerLookup=true"

static int fetch_rows(struct feed *feed, const char *path, const char *list, struct error *err)
{
    char token[WEB_SECRET_BYTES], header[WEB_SECRET_BYTES + 16];
    int rc = web_read_secret(feed->secret_file, token, err);
    if (rc < 0)
        return rc;
    if (!web_is_token(token))
        return error_set(err, -ENOKEY, "%s must hold the token alone", feed->secret_file);
    snprintf(header, sizeof header, "auth-token: %s", token);
    struct json_object *json;
    rc = web_get(&feed->web, path, (struct web_secrets){header}, &json, err);
    const char *zone = value_text(json, "zone");
    if (zone[0] && strcasecmp(zone, feed->zone) != 0)
        rc = error_set(err, -EBADMSG, "the reply is for another zone than %s", feed->zone);
    struct json_object *rows = value_at(json, list);
    for (size_t i = 0; rc == 0 && i < value_count(rows, ""); i++) {
        struct json_object *row = json_object_array_get_idx(rows, i);
        feed_add(feed, web_read_time(row, "datetime"), HOUR_S, value_number(row, "carbonIntensity"),
                 !value_is_true(row, "isEstimated"));
    }
    json_object_put(json);
    return rc;
}

static int fetch(struct feed *feed, int64_t from_s, int64_t to_s, struct error *err)
{
    char path[256], from[32], to[32];
    /* Any plan has the last 24 hours; past-range needs one with history. */
    bool is_recent = from_s >= floor_to(time(NULL), HOUR_S) - 23 * HOUR_S;
    if (is_recent)
        snprintf(path, sizeof path, "/v3/carbon-intensity/history" QUERY, feed->zone);
    else
        snprintf(path, sizeof path, "/v3/carbon-intensity/past-range" QUERY "&start=%s&end=%s",
                 feed->zone, web_time(from, floor_to(from_s, HOUR_S), true),
                 web_time(to, ceil_to(to_s, HOUR_S), true));
    return fetch_rows(feed, path, is_recent ? "history" : "data", err);
}

/* A plan may allow only the usual horizon, of 24 hours. */
static int forecast(struct feed *feed, struct error *err)
{
    char path[256];
    snprintf(path, sizeof path, "/v3/carbon-intensity/forecast" QUERY "&horizonHours=72",
             feed->zone);
    int rc = fetch_rows(feed, path, "forecast", err);
    *strrchr(path, '&') = '\0';
    return rc == -EACCES || rc == -ENOENT ? fetch_rows(feed, path, "forecast", err) : rc;
}

const struct service emaps_service = {
    "emaps",
    "Electricity Maps",
    "Life-cycle CO2e of the power used in the zone, imports included, by the hour. The latest "
    "hours are estimates, which are replaced.",
    .first_s = 1483228800, /* 2017 */
    .recent_s = 23 * HOUR_S,
    .span_s = 9 * DAY_S, /* of 10 at most */
    .fetch = fetch,
    .forecast = forecast,
};
