/* What a report says of its factors, its series and its wall model. */
#pragma once

#include "report/json_build.h"
#include "report/report.h"

#define FACTORS_TEXT 2048

/* Finds the time that each series leaves out, and warns. Fails only for want of memory. */
int factors_conclude(struct report *report);

/* "PUE 1.2, 400 g CO2e/kWh (as given), 0.25 €/kWh" */
const char *factors_describe(char text[FACTORS_TEXT], const struct report *report);

/* Where the wall energy comes from: "from the model node.model, 300 W + ...; ...". */
const char *factors_describe_wall(char text[FACTORS_TEXT], const struct report *report);

void factors_put_json(const struct report *report, json_object *object);
