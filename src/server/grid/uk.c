/* The Carbon Intensity API for Great Britain. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "server/grid/feed.h"

#define SLOT_S 1800
#define SETTLED_S (2 * HOUR_S)

static void add_slot(struct feed *feed, struct json_object *slot, bool is_national)
{
    struct json_object *intensity = value_at(slot, "intensity");
    int64_t from_s = web_read_time(slot, "from"), to_s = web_read_time(slot, "to");
    double actual = value_number(intensity, "actual");
    /* A region never gets an actual value. */
    bool final = !isnan(actual) || (!is_national && to_s < time(NULL) - SETTLED_S);
    feed_add(feed, from_s, to_s - from_s,
             isnan(actual) ? value_number(intensity, "forecast") : actual, final);
}

/* `to` is a time, or fw48h. */
static int fetch_ends(struct feed *feed, int64_t first_s, const char *to, struct error *err)
{
    char path[160], from[32];
    bool is_national = strcasecmp(feed->zone, "national") == 0;
    web_time(from, first_s, false);
    if (is_national)
        snprintf(path, sizeof path, "/intensity/%s/%s", from, to);
    else
        snprintf(path, sizeof path, "/regional/intensity/%s/%s/%s/%s", from, to,
                 isdigit((unsigned char)feed->zone[0]) ? "regionid" : "postcode", feed->zone);
    struct json_object *json;
    int rc = web_get(&feed->web, path, (struct web_secrets){0}, &json, err);
    struct json_object *slots = value_at(json, "data");
    /* The documents have a list of one region, and the service the region alone. */
    if (!is_national)
        slots =
            value_at(value_count(slots, "") ? json_object_array_get_idx(slots, 0) : slots, "data");
    for (size_t i = 0; i < value_count(slots, ""); i++)
        add_slot(feed, json_object_array_get_idx(slots, i), is_national);
    json_object_put(json);
    return rc;
}

static int64_t new_year_after(int64_t unix_s)
{
    struct tm utc;
    gmtime_r(&(time_t){unix_s}, &utc);
    return timegm(&(struct tm){.tm_year = utc.tm_year + 1, .tm_mday = 1});
}

/* Half hours are chosen by their ends, and a reply stops at the end of the year it begins in. */
static int fetch(struct feed *feed, int64_t from_s, int64_t to_s, struct error *err)
{
    char to[32];
    int64_t first_s = floor_to(from_s, SLOT_S) + 60, last_s = ceil_to(to_s, SLOT_S);
    int64_t new_year_s = new_year_after(first_s);
    if (last_s < new_year_s)
        return fetch_ends(feed, first_s, web_time(to, last_s, false), err);
    int rc = fetch_ends(feed, first_s, web_time(to, new_year_s - 60, false), err);
    return rc < 0 ? rc : fetch_ends(feed, new_year_s, web_time(to, last_s + 60, false), err);
}

static int forecast(struct feed *feed, struct error *err)
{
    int64_t first_s = floor_to(time(NULL), SLOT_S) + 60, new_year_s = new_year_after(first_s);
    int rc = fetch_ends(feed, first_s, "fw48h", err);
    return rc < 0 || first_s + 2 * DAY_S < new_year_s ? rc
                                                      : fetch_ends(feed, new_year_s, "fw48h", err);
}

const struct service uk_service = {
    "uk",
    "UK Carbon Intensity",
    "Direct CO2 of the power used in Great Britain, imports included, by the half hour. A "
    "region's values are the operator's forecasts.",
    .first_s = 1506384000, /* 26 September 2017 */
    .recent_s = 2 * DAY_S,
    .span_s = 13 * DAY_S, /* of 14 at most */
    .fetch = fetch,
    .forecast = forecast,
};
