#include "server/store/profiles.h"

#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"

/* The totals are of the whole part, so the latest message's replace the others. */
void ingest_profile(const struct ingest *ingest, int64_t part, const struct ledger_job *told)
{
    if (told->profile_curve_count)
        ingest_curves(ingest, part, told->profile_curves, told->profile_curve_count);
    if (!told->profiling.status_count)
        return;
    char *text = schema_write_text(&ledger_profiling_schema, &told->profiling);
    if (!text) {
        store_no_memory(ingest->store);
        return;
    }
    DB_RUN(ingest->store->db,
           "INSERT INTO profiles VALUES (?, ?, ?, ?) ON CONFLICT (part) DO UPDATE SET "
           "epoch = excluded.epoch, sequence = excluded.sequence, body = excluded.body "
           "WHERE (excluded.epoch, excluded.sequence) > (profiles.epoch, profiles.sequence)",
           INT(part), INT(ingest->epoch), INT(ingest->sequence), BLOB(text, strlen(text)));
    free(text);
}

void store_read_profiling(struct store *store, int64_t part, struct profiling *sum)
{
    struct rows *rows = DB_QUERY(store->db, "SELECT body FROM profiles WHERE part = ?", INT(part));
    while (db_next(rows)) {
        size_t size;
        const char *text = db_blob(rows, 0, &size);
        struct profiling kept;
        int rc = schema_read_text(&ledger_profiling_schema, text, size, &kept, NULL);
        store_check(store, &(struct reader){.bad = rc < 0});
        for (size_t i = 0; i < kept.status_count; i++) {
            const struct profiler_status *status = &kept.statuses[i];
            if (status->state >= profiling_status(sum, status->profiler)->state)
                profiling_set_state(sum, status->profiler, status->state, status->reason);
        }
        for (size_t i = 0; i < kept.row_count; i++)
            profiling_add(sum, &kept.rows[i]);
        profiling_clear(&kept);
    }
}
