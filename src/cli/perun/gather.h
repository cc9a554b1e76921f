/* Bringing a little JSON from every rank to rank 0, through files in the working folder. */
#pragma once

#include <json-c/json.h>

#include "cli/perun/settings.h"
#include "source/launcher.h"

/*
 * Takes over `own`, and gives an array of the parts that this rank is to show, by rank. That is all
 * of them on rank 0 and none elsewhere, unless a part does not get there: its rank then keeps it.
 */
json_object *perun_gather(const struct launcher *launcher, json_object *own,
                          const struct perun_settings *settings);
