/* Sensors that need an admin. */
#pragma once

#include "server/store/store.h"

/* The keys, rising, of the nodes with a sensor that failed or is denied. The caller frees *nodes.
 */
size_t store_find_failing_nodes(struct store *store, int64_t **nodes);
