/* The regions of a report, over all its hosts and rounds. */
#pragma once

#include <json-c/json.h>

#include "analysis/regions/regions.h"
#include "report/markup.h"
#include "report/report.h"

/* Begins with an empty line. Prints nothing for a run without regions. */
void regions_print(const struct report *report, enum markup markup, FILE *out);

/* Adds the key "regions", whose array may be empty. False without memory. */
bool regions_put_json(const struct report *report, json_object *root);
