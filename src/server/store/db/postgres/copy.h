/* Rows in bulk, for a database of PostgreSQL's that is in a writing transaction. */
#pragma once

#include "server/store/bytes.h"
#include "server/store/db/db.h"

struct copy {
    struct db *db;
    struct bytes waiting;
    bool is_open;
};

/* No other statement may come between the first and the last. */
void copy_begin(struct copy *copy, struct db *db, const char *table);
void copy_row(struct copy *copy, struct rows *from);
void copy_end(struct copy *copy);
