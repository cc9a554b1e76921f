/* RTE's éCO2mix, through the Explore API 2.1 of the ODRÉ portal. */
#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "server/grid/feed.h"

#define PAGE_ROWS 100
#define MOST_PAGES 30
#define RECENT_S (2 * DAY_S)

/* Lowers *first_s to the earliest time that has a value. */
static int fetch_set(struct feed *feed, const char *set, int64_t step_s, int64_t from_s,
                     int64_t to_s, int64_t *first_s, struct error *err)
{
    size_t offset = 0;
    for (int page = 0; page < MOST_PAGES; page++) {
        char path[512], from[32], to[32];
        snprintf(path, sizeof path,
                 "/api/explore/v2.1/catalog/datasets/%s/records?select=date_heure,taux_co2"
                 "&where=date_heure%%3E%%3Ddate%%27%s%%27%%20and%%20date_heure%%3Cdate%%27%s%%27"
                 "%%20and%%20taux_co2%%20is%%20not%%20null"
                 "&order_by=date_heure&timezone=UTC&limit=%d&offset=%zu",
                 set, web_time(from, floor_to(from_s, step_s), true), web_time(to, to_s, true),
                 PAGE_ROWS, offset);
        struct json_object *json;
        int rc = web_get(&feed->web, path, (struct web_secrets){0}, &json, err);
        struct json_object *rows = value_at(json, "results");
        size_t count = value_count(rows, "");
        for (size_t i = 0; i < count; i++) {
            struct json_object *row = json_object_array_get_idx(rows, i);
            int64_t at_s = web_read_time(row, "date_heure");
            double value = value_number(row, "taux_co2");
            /* The country never runs without emissions; 0 stands for a value not yet known. */
            if (!(value > 0) || at_s < 0)
                continue;
            feed_add(feed, at_s, step_s, value, true);
            *first_s = at_s < *first_s ? at_s : *first_s;
        }
        offset += count;
        bool is_last = !count || (double)offset >= value_number(json, "total_count");
        json_object_put(json);
        if (rc < 0 || is_last)
            return rc;
    }
    return error_set(err, -EBADMSG, "the reply has over %d pages", MOST_PAGES);
}

/* The real-time set holds the last months by quarter hour, the consolidated one the years before.
 */
static int fetch(struct feed *feed, int64_t from_s, int64_t to_s, struct error *err)
{
    int64_t first_s = to_s;
    int rc = fetch_set(feed, "eco2mix-national-tr", QUARTER_S, from_s, to_s, &first_s, err);
    if (rc < 0 || first_s <= from_s || from_s > time(NULL) - RECENT_S - HOUR_S)
        return rc;
    return fetch_set(feed, "eco2mix-national-cons-def", 2 * QUARTER_S, from_s, first_s, &first_s,
                     err);
}

const struct service rte_service = {
    "rte",
    "RTE \u00e9CO2mix",
    "Direct CO2 of the power made in France, by quarter hour. It leaves out imports and the life "
    "cycle, so it is lower than the others.",
    .first_s = 1325376000, /* 2012 */
    .recent_s = RECENT_S,
    .span_s = 7 * DAY_S,
    .fetch = fetch,
};
