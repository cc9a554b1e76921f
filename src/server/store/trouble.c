#include "server/store/trouble.h"

#include "channel/catalog.h"
#include "server/store/internal.h"

size_t store_find_failing_nodes(struct store *store, int64_t **nodes)
{
    size_t count = 0;
    *nodes = NULL;
    struct rows *rows =
        DB_QUERY(store->db, "SELECT DISTINCT node FROM sensors WHERE state IN (?, ?) ORDER BY node",
                 TEXT(source_state_names[SOURCE_FAILED]), TEXT(source_state_names[SOURCE_DENIED]));
    while (db_next(rows)) {
        int64_t *node = ARRAY_ADD(*nodes, count);
        if (node)
            *node = db_int(rows, 0);
        else
            store_no_memory(store);
    }
    return count;
}
