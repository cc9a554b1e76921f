/* What a database engine brings. db.c calls it only while nothing has failed, but to tidy up. */
#pragma once

#include "server/store/db/db.h"

/* An engine's own structs begin with these two. */
struct db {
    const struct engine *engine;
    int failure;
    struct error cause;
    struct time_limit limit; /* its time is what is left; it has no cause if there is none */
    int64_t deadline_ns;     /* of the row that is being sought under a limit; else 0 */
};

struct rows {
    struct db *db;
};

struct engine {
    void (*close)(struct db *db);
    void (*begin)(struct db *db, bool writes);
    void (*end)(struct db *db, bool commit);
    void (*script)(struct db *db, const char *sql);
    struct rows *(*query)(struct db *db, const char *sql, bool is_literal,
                          const struct value *values, size_t count);
    bool (*next)(struct rows *rows);
    void (*stop)(struct rows *rows);
    void (*limit_time)(struct db *db, int64_t ns); /* NULL if `next` heeds the deadline itself */
    void (*keep)(struct rows *rows);
    bool runs_unread; /* a statement takes effect even if it is stopped before its first row */

    int (*columns)(struct rows *rows);
    enum value_type (*type)(struct rows *rows, int column);
    int64_t (*whole)(struct rows *rows, int column);
    double (*real)(struct rows *rows, int column);
    const char *(*text)(struct rows *rows, int column);
    const void *(*blob)(struct rows *rows, int column, size_t *size);

    int64_t (*new_key)(struct db *db);
    int64_t (*version)(struct db *db);
    void (*set_version)(struct db *db, int version);
    int64_t (*size_bytes)(struct db *db);
    bool (*claim)(struct db *db, const char *duty, int patience_s); /* NULL if it is not shared */
};

/* Statements are found by the address of their SQL. */
#define STATEMENT_SLOTS 512 /* more than there are statements */

static inline size_t statement_slot(const char *sql, size_t attempt)
{
    return (((uintptr_t)sql * UINT64_C(0x9e3779b97f4a7c15) >> 48) + attempt) % STATEMENT_SLOTS;
}

/* Close the result even after a failure. */
int sqlite_open(const char *folder, struct db **db, struct error *err);
int postgres_open(const char *url, struct db **db, struct error *err);
