/* Facts about the node that do not change during a run. */
#pragma once

#include "channel/host_info.h"
#include "source/source.h"

/* Fills in the processor: its model, its CPU count and its rated power. */
void host_find_processor(const struct sysroot *root, struct host_info *host);

/* Fills in the scheduler and what it gave the job on this node. Needs the CPU count. */
void host_find_allocation(const struct source_context *context, struct host_info *host);
