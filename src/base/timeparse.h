/* Times as people and programs write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* ISO 8601 or Unix seconds, to Unix nanoseconds. With no offset, the time is local. */
int time_parse(const char *text, int64_t *unix_ns, struct error *err);

/* The steps of time_parse follow, for readers that settle doubts from a whole column of times. */

enum date_order {
    DATE_YMD,
    DATE_DMY,
    DATE_MDY,
    DATE_ORDERS
};

struct time_fields {
    unsigned orders;           /* 1 << order for each that gives a real date; 0 with no date */
    bool order_open;           /* the spelling alone does not tell the order, as in 20/04/2022 */
    int64_t days[DATE_ORDERS]; /* since 1970, under each of those orders */
    int clock_parts;           /* 0 with no time of day, 2 for 10:15, 3 for 10:15:30 */
    bool minutes_first;        /* 15:30.5, which is how spreadsheets cut a time short */
    int64_t clock_ns;          /* may pass 24 hours if there is no date */
    bool has_offset;
    int offset_s; /* east of UTC */
};

/* Whether the whole text is a real date, a time of day, or both, in any common spelling. */
bool time_scan(const char *text, struct time_fields *fields);

/* What the clock on the wall showed, counted as if it were UTC. */
int64_t time_wall_ns(const struct time_fields *fields, enum date_order order);

/* Remembers a stretch in which the local zone's offset is constant. Start it zeroed. */
struct zone_cache {
    int64_t from_s, to_s, offset_s;
};

/*
 * The moments at which local clocks showed wall_ns, earlier first, and how many there are: none
 * in the hour skipped in spring, two in the hour repeated in autumn.
 */
int time_from_local(struct zone_cache *cache, int64_t wall_ns, int64_t unix_ns[2]);
