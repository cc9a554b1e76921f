#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "server/store/db/sqlite.h"
#include "server/store/internal.h"
#include "server/store/rollup.h"

int store_make_folder(const char *folder, struct error *err)
{
    int rc = file_make_folder(folder, 0700);
    if (rc == 0)
        return 0;
    return error_set(err, -EIO, "cannot make %s: %s; --data names another folder", folder,
                     strerror(-rc));
}

int store_open(const char *place, struct store **opened, struct error *err)
{
    struct store *store = calloc(1, sizeof *store);
    int rc = store ? 0 : error_no_memory(err);
    if (rc == 0 && !db_is_url(place))
        rc = store_make_folder(place, err);
    if (rc == 0)
        rc = db_open(place, &store->db, err);
    if (rc == 0 && !db_is_current(store->db)) {
        store_begin(store);
        db_migrate(store->db);
        rc = store_commit(store, err);
    }
    if (rc < 0)
        store_close(store);
    *opened = rc < 0 ? NULL : store;
    return rc;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    rollup_discard(store);
    db_close(store->db);
    free(store);
}

void store_begin(struct store *store)
{
    store->longest_ms = 0;
    db_begin(store->db, true);
}

void store_begin_reading(struct store *store)
{
    db_begin(store->db, false);
}

int store_commit(struct store *store, struct error *err)
{
    rollup_flush(store);
    return db_end(store->db, true, err);
}

void store_rollback(struct store *store)
{
    rollup_discard(store);
    db_end(store->db, false, NULL);
}

void store_fail(struct store *store, int code, const char *cause)
{
    db_fail(store->db, code, cause);
}

void store_no_memory(struct store *store)
{
    store_fail(store, -ENOMEM, "out of memory");
}

bool store_has_failed(const struct store *store)
{
    return db_failed(store->db);
}

bool store_get_cursor(struct store *store, const char *name, char *value, size_t size)
{
    struct rows *rows = DB_QUERY(store->db, "SELECT value FROM cursors WHERE name = ?", TEXT(name));
    if (!db_next(rows))
        return false;
    db_copy_text(rows, 0, value, size);
    db_stop(rows);
    return true;
}

void store_set_cursor(struct store *store, const char *name, const char *value)
{
    DB_RUN(store->db,
           "INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
           TEXT(name), TEXT(value));
}

int64_t store_get_number(struct store *store, const char *name, int64_t fallback)
{
    char text[32];
    return store_get_cursor(store, name, text, sizeof text) ? strtoll(text, NULL, 10) : fallback;
}

void store_set_number(struct store *store, const char *name, int64_t value)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, value);
    store_set_cursor(store, name, text);
}

bool store_is_shared(const struct store *store)
{
    return db_is_shared(store->db);
}

bool store_claim(struct store *store, const char *duty, int patience_s)
{
    return db_claim(store->db, duty, patience_s);
}

int store_find(const char *place, struct error *err)
{
    if (!db_is_url(place))
        return sqlite_find(place, err);
    struct db *db;
    int rc = db_open(place, &db, err);
    if (rc == 0 && !db_version(db))
        db_fail(db, -ENOENT, "there is no database of jobwatt's where --database points");
    if (rc == 0)
        rc = db_end(db, false, err);
    db_close(db);
    return rc;
}

int store_backup(const char *place, const char *path, struct error *err)
{
    if (db_is_url(place))
        return error_set(err, -EINVAL, "backup copies SQLite's file; for PostgreSQL, use pg_dump");
    struct db *db = NULL;
    int rc = sqlite_find(place, err);
    if (rc == 0)
        rc = db_open(place, &db, err);
    if (rc == 0)
        rc = sqlite_backup(db, path, err);
    db_close(db);
    return rc;
}

int64_t store_size_bytes(struct store *store)
{
    return db_size_bytes(store->db);
}
