/* What the routes that give curves share. */
#pragma once

#include "server/api/job_hosts.h"

#define MOST_POINTS 10000

/* An empty plot, by the parameters from, to, step and points. Also puts its steps in the reply. */
struct plot curves_choose_steps(const struct job_hosts *hosts, int64_t most_points,
                                json_object *reply);

/* "of" and "unit". */
void curves_put_quantity(json_object *curve, enum ledger_quantity quantity);

/* Appends a value that is in the ledger's unit. */
void curves_add_value(json_object *list, enum ledger_quantity quantity, double value);
