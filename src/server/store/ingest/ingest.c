#include "server/store/ingest/ingest.h"

#include <string.h>

#include "server/store/ingest/open_row.h"
#include "server/store/ingest/quarters.h"
#include "server/store/nodes.h"
#include "server/store/rollup.h"

/* A split message repeats its sequence, so an item is news if it is later or was not there. */
bool ingest_quarter(const struct ingest *ingest, int64_t part, int64_t start_s, struct items *items,
                    struct figures *change)
{
    struct store *store = ingest->store;
    struct items kept = {0};
    struct open_entry *open = open_row_find(store, part, start_s, ingest->epoch);
    if (open) {
        store_read_items(store, bytes_reader(&open->body), &kept);
    } else if (!quarters_get(store, ingest->node, part, start_s, ingest->epoch, &kept)) {
        open = open_row_add(store, part, start_s, ingest->epoch);
    }
    struct figures before;
    before.known = change->known = 0;
    items_total(&kept, &before);
    size_t kept_count = kept.count;
    bool is_newer = false;
    for (size_t i = 0; i < kept_count; i++)
        is_newer |= kept.items[i].sequence < ingest->sequence;
    for (size_t i = 0; i < items->count; i++) {
        items->items[i].sequence = ingest->sequence;
        *items_add(&kept, ITEM_WHOLE, "") = items->items[i];
    }
    kept.failed |= items->failed;
    items_keep_latest(&kept);
    bool is_news = is_newer || kept.count != kept_count || kept.failed;
    if (is_news) {
        struct bytes bytes = {0};
        items_total(&kept, change);
        figures_add(change, &before, -1);
        if (open)
            open->body.size = 0;
        items_write(&kept, open ? &open->body : &bytes);
        if (!open)
            quarters_put(store, ingest->node, part, start_s, ingest->epoch, &bytes);
        store->open->has_changed = true;
        bytes_clear(&bytes);
    }
    items_clear(&kept);
    items_clear(items);
    return is_news;
}

void ingest_books_change(const struct ingest *ingest, int64_t start_s, const struct figures *change)
{
    rollup_add(ingest->store, ingest->node_subject, start_s, change, 1);
    rollup_add(ingest->store, ingest->cluster_subject, start_s, change, 1);
}

static void ingest_books(const struct ingest *ingest, const struct ledger_books *books)
{
    struct items items = {0};
    struct figures change, *whole = &items_add(&items, ITEM_WHOLE, "")->figures;
    struct ledger_usage usage = ledger_no_usage;
    usage.run_ns = books->run_ns;
    usage.cpu_ns = books->cpu_ns;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        usage.energy[i] = books->meter[i];
        usage.gap_ns[i] = books->gap_ns[i];
        figures_put(whole, SUM_JOBS_UJ, books->jobs_uj[i]);
        figures_put(whole, SUM_IDLE_UJ, books->idle_uj[i]);
        figures_put(whole, SUM_SYSTEM_UJ, books->system_uj[i]);
    }
    figures_put_usage(whole, &usage, ingest->message->cpus, LEDGER_UNKNOWN);
    for (size_t i = 0; i < books->nic_count; i++) {
        struct figures *nic = &items_add(&items, ITEM_NIC, books->nics[i].name)->figures;
        figures_put_known(nic, SUM_TX_BYTES, books->nics[i].tx_bytes);
        figures_put_known(nic, SUM_RX_BYTES, books->nics[i].rx_bytes);
    }
    if (ingest_quarter(ingest, 0, (int64_t)books->start_s, &items, &change))
        ingest_books_change(ingest, (int64_t)books->start_s, &change);
}

struct comparison {
    const struct ledger_message *message;
    size_t stored, alike;
};

static void compare_sensor(void *self, const char *name, const char *state, const char *reason)
{
    struct comparison *comparison = self;
    const struct ledger_sensor *sensor = comparison->message->sensors;
    const struct ledger_sensor *end = sensor + comparison->message->sensor_count;
    while (sensor < end && strcmp(sensor->name, name) != 0)
        sensor++;
    comparison->stored++;
    comparison->alike += sensor < end && strcmp(source_state_names[sensor->state], state) == 0 &&
                         strcmp(sensor->reason, reason) == 0;
}

static void replace_sensors(const struct ingest *ingest)
{
    struct db *db = ingest->store->db;
    struct comparison comparison = {ingest->message};
    DB_RUN(db, "UPDATE nodes SET sensors_epoch = ?, sensors_sequence = ? WHERE key = ?",
           INT(ingest->epoch), INT(ingest->sequence), INT(ingest->node));
    store_read_sensors(ingest->store, ingest->node, compare_sensor, &comparison);
    if (comparison.alike == comparison.stored && comparison.alike == ingest->message->sensor_count)
        return;
    DB_RUN(db, "DELETE FROM sensors WHERE node = ?", INT(ingest->node));
    for (size_t i = 0; i < ingest->message->sensor_count; i++) {
        const struct ledger_sensor *sensor = &ingest->message->sensors[i];
        DB_RUN(db, "INSERT INTO sensors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
               INT(ingest->node), TEXT(sensor->name), TEXT(source_state_names[sensor->state]),
               TEXT(sensor->reason));
    }
}

static void ingest_node(struct ingest *ingest, int64_t heard_ms)
{
    struct db *db = ingest->store->db;
    const struct ledger_message *message = ingest->message;
    bool is_latest = true, has_latest_sensors = true;
    struct rows *rows = DB_QUERY(db,
                                 "SELECT key, epoch, sequence, sensors_epoch, sensors_sequence "
                                 "FROM nodes WHERE cluster = ? AND name = ?",
                                 TEXT(ingest->cluster), TEXT(message->node));
    while (db_next(rows)) {
        ingest->node = db_int(rows, 0);
        is_latest = is_later(ingest->epoch, ingest->sequence, db_int(rows, 1), db_int(rows, 2));
        has_latest_sensors =
            is_later(ingest->epoch, ingest->sequence, db_int(rows, 3), db_int(rows, 4));
    }
    if (!ingest->node) {
        DB_RUN(db,
               "INSERT INTO nodes (cluster, name, sensors_epoch, sensors_sequence) "
               "VALUES (?, ?, -1, -1)",
               TEXT(ingest->cluster), TEXT(message->node));
        ingest->node = db_new_key(db);
    }
    if (is_latest)
        DB_RUN(db,
               "UPDATE nodes SET epoch = ?, sequence = ?, time_ms = ?, heard_ms = ?, "
               "push_period_ms = ?, cpus = ?, mem_bytes = ?, gpus = ? WHERE key = ?",
               INT(ingest->epoch), INT(ingest->sequence), INT(message->time_ms), INT(heard_ms),
               INT(message->push_period_ms), INT(message->cpus), INT(message->mem_bytes),
               INT(message->gpus), INT(ingest->node));
    else
        DB_RUN(db, "UPDATE nodes SET heard_ms = ? WHERE key = ?", INT(heard_ms), INT(ingest->node));
    ingest_read_ahead(ingest);
    if (has_latest_sensors && message->sensor_count)
        replace_sensors(ingest);
}

void store_ingest(struct store *store, const struct ledger_message *message, const char *cluster,
                  int64_t heard_ms)
{
    struct ingest ingest = {store,
                            message,
                            message->cluster[0] ? message->cluster : cluster,
                            (int64_t)message->epoch,
                            (int64_t)message->sequence,
                            .bundles = &(struct bundles){0}};
    struct open_row open;
    ingest_node(&ingest, heard_ms);
    open_row_begin(store, ingest.node, &open);
    ingest.node_subject =
        rollup_subject(store, SUBJECT_NODE, ingest.cluster, "", message->node, "");
    ingest.cluster_subject = rollup_subject(store, SUBJECT_CLUSTER, ingest.cluster, "", "", "");
    for (size_t i = 0; i < message->books_count; i++)
        ingest_books(&ingest, &message->books[i]);
    ingest_curves(&ingest, 0, message->curves, message->curve_count);
    for (size_t i = 0; i < message->job_count; i++)
        ingest_job(&ingest, &message->jobs[i]);
    ingest_save_curves(&ingest);
    open_row_end(store);
}
