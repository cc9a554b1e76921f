/* Takes snapshots of NICs. Clear the snapshot even after a failure. */
#pragma once

#include "channel/snapshot.h"
#include "source/source.h"

/* All of the node's NICs, but for the families that the context ignores. -ENODEV if it has none. */
int collect_node(const struct source_context *context, struct snapshot *snapshot,
                 struct error *err);

/* The NICs in a folder of sysfs, from its root down to one NIC's counters, or in a copy of it. */
int collect_folder(const char *folder, struct snapshot *snapshot, struct error *err);

/* Notes that a snapshot just taken is of this node, and of now. */
void collect_sign(const struct sysroot *root, const char *host, struct snapshot *snapshot);
