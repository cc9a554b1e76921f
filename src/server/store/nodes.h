/* What agents send, and how their nodes stand. */
#pragma once

#include "server/store/usage.h"

/*
 * Merges a message by the rules of docs/reference/protocol.md. `cluster` is for what names none,
 * and heard_ms is the server's own time.
 */
void store_ingest(struct store *store, const struct ledger_message *message, const char *cluster,
                  int64_t heard_ms);

struct node {
    int64_t key;
    char cluster[STORE_NAME_BYTES], name[LEDGER_NAME_BYTES];
    int64_t time_ms, heard_ms, push_period_ms;
    int64_t cpus, mem_bytes, gpus;
};

/* By cluster and name, of the filter's clusters and names. The caller frees *nodes. */
size_t store_find_nodes(struct store *store, const struct filter *filter, struct node **nodes);

typedef void sensor_fn(void *self, const char *name, const char *state, const char *reason);
void store_read_sensors(struct store *store, int64_t node, sensor_fn *visit, void *self);

/* The keys, rising, of the nodes with a sensor that failed or is denied. The caller frees *nodes.
 */
size_t store_find_failing_nodes(struct store *store, int64_t **nodes);
/* After three pushes have failed to come. */
bool node_is_silent(const struct node *node, int64_t now_ms);
