#include "server/store/where.h"

#include <string.h>

#define IN_ACCOUNTS_OF(table)                                                         \
    "EXISTS (SELECT 1 FROM members m WHERE m.account = " table ".account AND "        \
    "(m.cluster = " table ".cluster OR '" STORE_ANY_CLUSTER "' IN (m.cluster, " table \
    ".cluster)) AND m.username = ?"

void where_add(struct where *where, const char *sql)
{
    bytes_put(&where->sql, sql, strlen(sql));
}

void where_bind(struct where *where, const char *sql, struct value value)
{
    where_add(where, sql);
    if (where->count < ARRAY_LENGTH(where->values))
        where->values[where->count++] = value;
    else
        where->sql.failed = true;
}

void where_among(struct where *where, const char *column, const struct text_list *list)
{
    if (!list->count)
        return;
    where_add(where, " AND ");
    where_add(where, column);
    for (size_t i = 0; i < list->count; i++)
        where_bind(where, i ? ", ?" : " IN (?", TEXT(list->items[i]));
    where_add(where, ")");
}

void where_filter(struct where *where, const struct filter *filter, bool of_jobs)
{
    where_among(where, "cluster", &filter->clusters);
    where_among(where, "account", &filter->accounts);
    where_among(where, "queue", &filter->partitions);
    where_among(where, of_jobs ? "username" : "name", &filter->names);
    if (!filter->viewer)
        return;
    where_bind(where, of_jobs ? " AND (username = ? OR " : " AND (name = ? OR ",
               TEXT(filter->viewer));
    where_bind(where,
               of_jobs ? IN_ACCOUNTS_OF("jobs") " AND m.coordinator = 1))"
                       : IN_ACCOUNTS_OF("subjects") "))",
               TEXT(filter->viewer));
}

struct rows *where_query(struct store *store, struct where *where)
{
    bytes_put_text(&where->sql, "");
    if (where->sql.failed)
        store_no_memory(store);
    struct rows *rows =
        db_query_once(store->db, (const char *)where->sql.data, where->values, where->count);
    bytes_clear(&where->sql);
    return rows;
}
