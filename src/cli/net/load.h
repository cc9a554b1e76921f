/* The snapshots that --net full leaves beside a host's recording. */
#pragma once

#include <limits.h>

#include "analysis/result.h"
#include "cli/load/load.h"

enum net_moment {
    NET_START,
    NET_END
};

/* False if that is too long. */
bool net_snapshot_path(const char *recording_path, enum net_moment moment, char path[PATH_MAX]);

/* Adds them to the host's figures, or a warning if they cannot be used. Fails for want of memory.
 */
int net_load_snapshots(const char *recording_path, const struct load_request *request,
                       struct host_result *host);
