/* What NICs did between two snapshots. */
#pragma once

#include "analysis/net/nics.h"
#include "channel/snapshot.h"

/*
 * Fails, naming the cause, if they are swapped or not of one node. What only limits the result goes
 * into the warnings. Free the result in any case.
 */
int net_diff(const struct snapshot *before, const struct snapshot *after,
             struct network_result **network, struct text_list *warnings, struct error *err);
