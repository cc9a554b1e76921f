#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/store/db/engine.h"

bool db_is_url(const char *place)
{
    return text_after(place, "postgresql://") || text_after(place, "postgres://");
}

int db_open(const char *place, struct db **db, struct error *err)
{
    return db_is_url(place) ? postgres_open(place, db, err) : sqlite_open(place, db, err);
}

void db_close(struct db *db)
{
    if (db)
        db->engine->close(db);
}

void db_fail(struct db *db, int code, const char *cause)
{
    if (!db->failure)
        db->failure = error_set(&db->cause, code, "%s", cause);
}

bool db_failed(const struct db *db)
{
    return db->failure != 0;
}

void db_begin(struct db *db, bool writes)
{
    db->failure = 0;
    db->engine->begin(db, writes);
}

int db_end(struct db *db, bool commit, struct error *err)
{
    db->limit.cause = NULL;
    db->engine->end(db, commit && !db->failure);
    int rc = db->failure ? error_set(err, db->failure, "%s", db->cause.text) : 0;
    db->failure = 0;
    return rc;
}

void db_script(struct db *db, const char *sql)
{
    if (!db->failure)
        db->engine->script(db, sql);
}

struct rows *db_query(struct db *db, const char *sql, const struct value *values, size_t count)
{
    return db->failure ? NULL : db->engine->query(db, sql, true, values, count);
}

struct rows *db_query_once(struct db *db, const char *sql, const struct value *values, size_t count)
{
    return db->failure ? NULL : db->engine->query(db, sql, false, values, count);
}

void db_stop(struct rows *rows)
{
    if (rows)
        rows->db->engine->stop(rows);
}

void db_limit_time(struct db *db, struct time_limit limit)
{
    db->limit = limit;
    if (!db->failure && db->engine->limit_time)
        db->engine->limit_time(db, limit.ns);
}

static bool seek(struct db *db, struct rows *rows)
{
    if (!db->limit.cause)
        return db->engine->next(rows);
    db->deadline_ns = clock_monotonic_ns() + db->limit.ns;
    bool found = db->engine->next(rows);
    db->limit.ns = db->deadline_ns - clock_monotonic_ns();
    db->deadline_ns = 0;
    if (db->limit.ns <= 0)
        db->failure = error_set(&db->cause, db->limit.code, "%s", db->limit.cause);
    return found && !db->failure;
}

void db_keep(struct rows *rows)
{
    if (rows)
        rows->db->engine->keep(rows);
}

bool db_next(struct rows *rows)
{
    if (rows && !rows->db->failure && seek(rows->db, rows))
        return true;
    db_stop(rows);
    return false;
}

void db_drain(struct rows *rows)
{
    if (rows && rows->db->engine->runs_unread) {
        db_stop(rows);
        return;
    }
    while (db_next(rows)) {
    }
}

int64_t db_first_int(struct rows *rows, int64_t fallback)
{
    if (!db_next(rows))
        return fallback;
    int64_t value = rows->db->engine->type(rows, 0) == VALUE_NULL ? fallback : db_int(rows, 0);
    db_stop(rows);
    return value;
}

int64_t db_int(struct rows *rows, int column)
{
    return rows->db->engine->whole(rows, column);
}

double db_real(struct rows *rows, int column)
{
    return rows->db->engine->real(rows, column);
}

const char *db_text(struct rows *rows, int column)
{
    const char *text = rows->db->engine->text(rows, column);
    return text ? text : "";
}

const void *db_blob(struct rows *rows, int column, size_t *size)
{
    const void *data = rows->db->engine->blob(rows, column, size);
    return data ? data : "";
}

void db_copy_text(struct rows *rows, int column, char *to, size_t size)
{
    const char *text = db_text(rows, column);
    size_t length = strnlen(text, size - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}

int db_columns(struct rows *rows)
{
    return rows->db->engine->columns(rows);
}

struct value db_value(struct rows *rows, int column)
{
    size_t size;
    switch (rows->db->engine->type(rows, column)) {
    case VALUE_INT:
        return INT(db_int(rows, column));
    case VALUE_REAL:
        return REAL(db_real(rows, column));
    case VALUE_TEXT:
        return TEXT(db_text(rows, column));
    case VALUE_BLOB: {
        const void *data = db_blob(rows, column, &size);
        return BLOB(data, size);
    }
    default:
        return (struct value){VALUE_NULL};
    }
}

int64_t db_new_key(struct db *db)
{
    return db->engine->new_key(db);
}

int64_t db_version(struct db *db)
{
    return db->engine->version(db);
}

void db_set_version(struct db *db, int version)
{
    db->engine->set_version(db, version);
}

int64_t db_size_bytes(struct db *db)
{
    return db->engine->size_bytes(db);
}

bool db_is_shared(const struct db *db)
{
    return db->engine->claim != NULL;
}

bool db_claim(struct db *db, const char *duty, int patience_s)
{
    return !db_is_shared(db) || db->engine->claim(db, duty, patience_s);
}
