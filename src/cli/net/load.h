/* The snapshots that --net full leaves beside a host's recording. */
#pragma once

#include "analysis/result.h"
#include "cli/load.h"

/* Adds them to the host's figures, or a warning if they cannot be used. Fails for want of memory.
 */
int net_load_snapshots(const char *recording_path, const struct load_request *request,
                       struct host_result *host);
