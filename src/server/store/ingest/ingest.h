/* The parts of store_ingest. */
#pragma once

#include "server/store/jobs/job_row.h"

/* The message's curves, hour by hour. */
struct bundles {
    struct bundle {
        int64_t hour_s;
        struct bytes body;
    } * items;
    size_t count;
};

struct ingest {
    struct store *store;
    const struct ledger_message *message;
    const char *cluster; /* the node's */
    int64_t epoch, sequence;
    int64_t node, node_subject, cluster_subject;
    struct bundles *bundles;
};

/*
 * Merges a quarter's items into the stored ones, and clears them. False if they bring nothing new;
 * else *change is what the quarter's total has gained.
 */
bool ingest_quarter(const struct ingest *ingest, int64_t part, int64_t start_s, struct items *items,
                    struct figures *change);

void ingest_books_change(const struct ingest *ingest, int64_t start_s,
                         const struct figures *change);
/* Once the node's key is known. */
void ingest_read_ahead(const struct ingest *ingest);
const char *ingest_cluster_of(const struct ingest *ingest, const struct ledger_job *told);
void ingest_job(const struct ingest *ingest, const struct ledger_job *told);
void ingest_curves(const struct ingest *ingest, int64_t part, const struct ledger_series *curves,
                   size_t count);
/* Stores what ingest_curves has gathered. */
void ingest_save_curves(const struct ingest *ingest);
