/* WattTime, API version 3. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "server/grid/feed.h"

#define GRAMS_PER_POUND 453.59237
#define SESSION_S (25 * 60) /* a token lasts 30 minutes */

static int log_in(struct feed *feed, struct error *err)
{
    char login[WEB_SECRET_BYTES];
    int rc = web_read_secret(feed->secret_file, login, err);
    if (rc < 0)
        return rc;
    if (!strchr(login, ':'))
        return error_set(err, -ENOKEY, "%s must hold USER:PASSWORD", feed->secret_file);
    struct json_object *json;
    rc = web_get(&feed->web, "/login", (struct web_secrets){.login = login}, &json, err);
    if (rc == 0 && !web_is_token(value_text(json, "token")))
        rc = error_set(err, -EBADMSG, "the login gave no token");
    snprintf(feed->session, sizeof feed->session, "Authorization: Bearer %s",
             value_text(json, "token"));
    feed->session_until_s = rc == 0 ? time(NULL) + SESSION_S : 0;
    json_object_put(json);
    return rc;
}

static int get(struct feed *feed, const char *path, struct json_object **json, struct error *err)
{
    struct web_secrets secrets = {feed->session};
    int rc = -EACCES;
    if (time(NULL) < feed->session_until_s)
        rc = web_get(&feed->web, path, secrets, json, err);
    if (rc == -EACCES && (rc = log_in(feed, err)) == 0)
        rc = web_get(&feed->web, path, secrets, json, err);
    return rc;
}

static int fetch_rows(struct feed *feed, const char *path, struct error *err)
{
    struct json_object *json = NULL;
    int rc = get(feed, path, &json, err);
    struct json_object *rows = value_at(json, "data"), *meta = value_at(json, "meta");
    double period_s = value_number(meta, "data_point_period_seconds");
    if (value_count(rows, "") && strcmp(value_text(meta, "units"), "lbs_co2_per_mwh") != 0)
        rc = error_set(err, -EBADMSG, "the reply's unit is not lbs_co2_per_mwh");
    for (size_t i = 0; rc == 0 && i < value_count(rows, ""); i++) {
        struct json_object *row = json_object_array_get_idx(rows, i);
        feed_add(feed, web_read_time(row, "point_time"),
                 period_s >= 1 && period_s <= DAY_S ? (int64_t)period_s : 300,
                 value_number(row, "value") * GRAMS_PER_POUND / 1000, true);
    }
    json_object_put(json);
    return rc;
}

static int fetch(struct feed *feed, int64_t from_s, int64_t to_s, struct error *err)
{
    char path[320], from[32], to[32];
    int64_t now_s = time(NULL);
    from_s = floor_to(from_s, HOUR_S); /* the average comes by the hour */
    snprintf(path, sizeof path, "/v3/historical?region=%s&signal_type=%s&start=%s&end=%s",
             feed->zone, feed->signal, web_time(from, from_s, true),
             web_time(to, to_s - 1 < now_s ? to_s - 1 : now_s, true));
    return fetch_rows(feed, path, err);
}

/* Only the marginal rate has one. */
static int forecast(struct feed *feed, struct error *err)
{
    char path[320];
    snprintf(path, sizeof path, "/v3/forecast?region=%s&signal_type=%s&horizon_hours=72",
             feed->zone, feed->signal);
    return strcmp(feed->signal, "co2_moer") == 0 ? fetch_rows(feed, path, err) : 0;
}

const struct service watttime_service = {
    "watttime",
    "WattTime",
    "Direct CO2. The marginal rate (co2_moer) is what one more kWh would emit: it suits choosing "
    "when to run, not a footprint. co2_aoer is the average.",
    .first_s = 1483228800, /* 2017 */
    .recent_s = 2 * DAY_S,
    .span_s = 30 * DAY_S,
    .fetch = fetch,
    .forecast = forecast,
};
