/* What a device cgroup or a container lets this process use, judged by the files in /dev. */
#pragma once

#include "source/gpu/select.h"

/*
 * Clears `accessible` where a unit's device file is forbidden, or is missing while another's is
 * there. `prefix` and a unit's minor number, -1 if unknown, make the name under /dev.
 */
void gpu_check_access(struct gpu_node *node, const struct sysroot *root, const char *prefix,
                      const int *minors);

/* Selects the job's units, and tells the catalog if the node has GPUs out of our reach. */
void gpu_select_for_catalog(struct gpu_node *node, const struct source_context *context,
                            struct catalog *catalog);
