/* One job, for people. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#define JOB_CURVE_POINTS 48

/* `curves` may be NULL. Unless `whole`, long tables are cut. */
void job_print(json_object *job, json_object *curves, bool whole);
void job_print_curves(json_object *reply);
