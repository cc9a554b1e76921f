/* Takes the snapshots of --net full. */
#pragma once

#include "cli/net/load.h"
#include "source/source.h"

/*
 * Saves one beside the recording, waiting only so long for the driver and the file system. One that
 * is read too late is thrown away. The context's folders stay valid for good.
 */
int net_save_snapshot(const struct source_context *context, const char *host,
                      const char *recording_path, enum net_moment moment, struct error *err);
