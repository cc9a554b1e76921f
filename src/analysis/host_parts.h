/* Some of a host's components, taken together. */
#pragma once

#include "analysis/curve.h"
#include "analysis/wall/model.h"

/* `parts` has 1 << component for each. */
double parts_joules(const struct usage *usage, unsigned parts);

/* As curve_build, for those components alone. */
int parts_curve(const struct inventory *inventory, const struct load *load,
                const struct host_result *result, unsigned parts, struct curve *curve);

struct node_kind parts_node_kind(const struct host_result *result);

/* Gives the result its tracks, for a calibration. Fails only for want of memory. */
int parts_track(const struct inventory *inventory, const struct load *load,
                struct host_result *result);
