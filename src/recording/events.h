/* The JSON inside a recording's events. Readers ignore keys that they do not know. */
#pragma once

#include <json-c/json.h>

#include "channel/catalog.h"
#include "recording/run_info.h"

/* Times lie within a century of the clock's zero, so that their differences cannot overflow. */
#define MAX_TIME_NS (INT64_MAX / 3)

/* The caller releases what these return. */
json_object *event_from_header(const struct run_info *info);
json_object *event_from_source(unsigned source, const struct catalog *catalog);
json_object *event_from_time(int64_t time_ns);
json_object *event_from_end(const struct run_end *end);

/* False if the event makes no sense. Clear the catalog in either case. */
bool event_to_header(json_object *event, struct run_info *info);
bool event_to_source(json_object *event, unsigned *source, struct catalog *catalog);
bool event_to_time(json_object *event, int64_t *time_ns);
bool event_to_end(json_object *event, struct run_end *end);

json_object *event_from_rank(const struct rank_info *rank);
void event_to_rank(json_object *event, struct rank_info *rank);
