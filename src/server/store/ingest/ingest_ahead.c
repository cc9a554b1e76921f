/*
 * Asks in two round trips for what an ordinary message will read one by one. A wrong guess costs
 * time and nothing else.
 */
#include "server/store/ingest/ingest.h"
#include "server/store/ingest/open_row.h"
#include "server/store/rollup.h"

#define MOST_JOBS 64

void ingest_read_ahead(const struct ingest *ingest)
{
    struct store *store = ingest->store;
    const struct ledger_message *message = ingest->message;
    if (!db_is_shared(store->db))
        return;
    struct rows *parts[MOST_JOBS];
    size_t count = message->job_count < MOST_JOBS ? message->job_count : MOST_JOBS;
    db_keep(open_row_ask(store, ingest->node));
    db_keep(rollup_ask_subject(store, SUBJECT_NODE, ingest->cluster, "", message->node, ""));
    db_keep(rollup_ask_subject(store, SUBJECT_CLUSTER, ingest->cluster, "", "", ""));
    for (size_t i = 0; i < count; i++) {
        const struct ledger_job *told = &message->jobs[i];
        parts[i] = part_ask(store, ingest->node, told->id, (int64_t)told->start_ms);
        db_keep(rollup_ask_subject(store, SUBJECT_JOBS, ingest_cluster_of(ingest, told),
                                   told->account, told->user, told->partition));
    }
    for (size_t i = 0; i < count; i++) {
        if (!db_next(parts[i]))
            continue;
        db_keep(job_ask(store, db_int(parts[i], PART_JOB_COLUMN)));
        db_keep(parts[i]);
    }
}
