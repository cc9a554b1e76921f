/* The evidence for advice that a recording gives. */
#pragma once

#include "analysis/inventory.h"

/* Whether the channel's course over time is needed, beyond those that the load has. */
bool observe_needs_timeline(const struct device *device, enum metric metric);

/* After share_apply. Fails only for want of memory. */
int observe_host(const struct inventory *inventory, const struct load *load,
                 struct host_result *result);
