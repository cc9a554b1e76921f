#include "server/store/nodes.h"

#include "channel/catalog.h"
#include "server/store/where.h"

#define USUAL_PUSH_PERIOD_MS 30000
#define GRACE_MS 5000

size_t store_find_nodes(struct store *store, const struct filter *filter, struct node **nodes)
{
    size_t count = 0;
    *nodes = NULL;
    struct where where = {0};
    where_add(&where, "SELECT key, cluster, name, time_ms, heard_ms, push_period_ms, cpus, "
                      "mem_bytes, gpus FROM nodes WHERE 1 = 1");
    where_among(&where, "cluster", &filter->clusters);
    where_among(&where, "name", &filter->names);
    where_add(&where, " ORDER BY cluster, name");
    for (struct rows *rows = where_query(store, &where); db_next(rows);) {
        struct node *node = STORE_ADD(store, *nodes, count);
        if (!node)
            continue;
        node->key = db_int(rows, 0);
        DB_COPY(node->cluster, rows, 1);
        DB_COPY(node->name, rows, 2);
        node->time_ms = db_int(rows, 3);
        node->heard_ms = db_int(rows, 4);
        node->push_period_ms = db_int(rows, 5);
        node->cpus = db_int(rows, 6);
        node->mem_bytes = db_int(rows, 7);
        node->gpus = db_int(rows, 8);
    }
    return count;
}

void store_read_sensors(struct store *store, int64_t node, sensor_fn *visit, void *self)
{
    struct rows *rows =
        DB_QUERY(store->db, "SELECT name, state, reason FROM sensors WHERE node = ? ORDER BY name",
                 INT(node));
    while (db_next(rows))
        visit(self, db_text(rows, 0), db_text(rows, 1), db_text(rows, 2));
}

bool node_is_silent(const struct node *node, int64_t now_ms)
{
    int64_t period_ms = node->push_period_ms > 0 ? node->push_period_ms : USUAL_PUSH_PERIOD_MS;
    return now_ms - node->heard_ms > 3 * period_ms + GRACE_MS;
}

size_t store_find_failing_nodes(struct store *store, int64_t **nodes)
{
    size_t count = 0;
    *nodes = NULL;
    struct rows *rows =
        DB_QUERY(store->db, "SELECT DISTINCT node FROM sensors WHERE state IN (?, ?) ORDER BY node",
                 TEXT(source_state_names[SOURCE_FAILED]), TEXT(source_state_names[SOURCE_DENIED]));
    while (db_next(rows)) {
        int64_t *node = STORE_ADD(store, *nodes, count);
        if (node)
            *node = db_int(rows, 0);
    }
    return count;
}
