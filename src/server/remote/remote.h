/*
 * Curves in VictoriaMetrics or Prometheus. They reach the database first, like everything else. An
 * hour is sent once it is packed, and deleted there only after it has been read back.
 */
#pragma once

#include "server/module.h"
#include "server/store/curves/curves.h"

struct remote;

extern const struct module remote_module;

/* As store_read_curves, with what has been handed over. A failure is the transaction's. */
void remote_read_curves(struct remote *remote, struct store *store, int64_t node, int64_t part,
                        struct plot *plot);
