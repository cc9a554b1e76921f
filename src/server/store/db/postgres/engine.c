/* PostgreSQL as the store's engine: transactions, the locks between servers, and rows. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/log.h"
#include "server/store/db/postgres/ahead.h"
#include "server/store/db/postgres/dialect.h"
#include "server/store/db/postgres/wire.h"

#define RECONNECT_PAUSE_NS (200 * NS_PER_MS)
#define WRITE_LOCK 0 /* duties have odd numbers */

struct postgres {
    struct session session;
    int64_t reconnect_ns;
    struct error last_refusal;
    int64_t version; /* of the tables, as this connection found or left them; 0 without any */
    int32_t duty;    /* that it must hold to write, or 0 */
};

static void close_db(struct db *db)
{
    struct session *session = (struct session *)db;
    ahead_clear(session);
    session_drop(session);
    free(session->url);
    free(session);
}

static struct rows *query(struct db *db, const char *sql, bool is_literal,
                          const struct value *values, size_t count)
{
    struct answer *answer = ahead_take((struct session *)db, sql, values, count);
    if (answer)
        return &answer->rows;
    if (!(answer = malloc(sizeof *answer))) {
        db_fail(db, -ENOMEM, "out of memory");
        return NULL;
    }
    *answer = (struct answer){{db}, NULL, -1};
    if (is_literal)
        ahead_label(answer, sql, values, count);
    session_send((struct session *)db, sql, is_literal, values, count, answer);
    return &answer->rows;
}

static void stop(struct rows *rows)
{
    struct session *session = (struct session *)rows->db;
    struct answer *answer = (struct answer *)rows;
    for (size_t i = 0; i < session->pending_count; i++) {
        if (session->pending[i] == answer)
            session->pending[i] = NULL;
    }
    pq.PQclear(answer->result);
    bytes_clear(&answer->values);
    free(answer);
}

static int count_columns(struct rows *rows)
{
    return pq.PQnfields(((struct answer *)rows)->result);
}

static enum value_type type_at(struct rows *rows, int column)
{
    const struct answer *answer = (struct answer *)rows;
    return pq.PQgetisnull(answer->result, answer->row, column)
               ? VALUE_NULL
               : wire_type(pq.PQftype(answer->result, column));
}

static bool next(struct rows *rows)
{
    struct answer *answer = (struct answer *)rows;
    if (!answer->result)
        session_settle((struct session *)rows->db);
    if (rows->db->failure || ++answer->row >= pq.PQntuples(answer->result))
        return false;
    if (answer->row < answer->restored)
        return true;
    answer->restored++;
    for (int i = 0, count = count_columns(rows); i < count; i++) {
        if (type_at(rows, i) == VALUE_TEXT)
            wire_restore_text(pq.PQgetvalue(answer->result, answer->row, i));
    }
    return true;
}

/* SQLite would convert between numbers and texts. Here that is a fault, never a wrong value. */
static bool holds(struct rows *rows, int column, bool number)
{
    enum value_type type = type_at(rows, column);
    if (type != VALUE_NULL && number != (type == VALUE_INT || type == VALUE_REAL))
        db_fail(rows->db, -EPROTO, "a column of the database has another type than it should");
    return type != VALUE_NULL && !rows->db->failure;
}

static struct value number_at(struct rows *rows, int column)
{
    const struct answer *answer = (struct answer *)rows;
    if (!holds(rows, column, true))
        return INT(0);
    return wire_number(pq.PQftype(answer->result, column),
                       pq.PQgetvalue(answer->result, answer->row, column),
                       (size_t)pq.PQgetlength(answer->result, answer->row, column));
}

static int64_t whole_at(struct rows *rows, int column)
{
    struct value value = number_at(rows, column);
    if (value.type == VALUE_INT)
        return value.whole;
    return value.real >= 0x1p63   ? INT64_MAX
           : value.real > -0x1p63 ? (int64_t)value.real
                                  : INT64_MIN;
}

static double real_at(struct rows *rows, int column)
{
    struct value value = number_at(rows, column);
    return value.type == VALUE_INT ? (double)value.whole : value.real;
}

static const char *text_at(struct rows *rows, int column)
{
    const struct answer *answer = (struct answer *)rows;
    return holds(rows, column, false) ? pq.PQgetvalue(answer->result, answer->row, column) : "";
}

static const void *blob_at(struct rows *rows, int column, size_t *size)
{
    const struct answer *answer = (struct answer *)rows;
    const char *data = text_at(rows, column);
    *size = type_at(rows, column) == VALUE_BLOB && !rows->db->failure
                ? (size_t)pq.PQgetlength(answer->result, answer->row, column)
                : strlen(data);
    return data;
}

static void run_script(struct db *db, const char *sql)
{
    while (sql && !db->failure) {
        struct bytes statement = {0};
        sql = dialect_definition(sql, &statement);
        if (statement.failed)
            db_fail(db, -ENOMEM, "out of memory");
        db_drain(db_query_once(db, (const char *)statement.data, NULL, 0));
        bytes_clear(&statement);
    }
    session_settle((struct session *)db);
}

/* The cause names hosts and users, so it is for the log and not for whoever sent the request. */
static void reconnect(struct postgres *self)
{
    struct db *db = &self->session.db;
    if (clock_monotonic_ns() >= self->reconnect_ns) {
        session_connect(&self->session);
        if (db->failure && strcmp(db->cause.text, self->last_refusal.text) != 0)
            server_log("%s", db->cause.text);
        self->last_refusal = db->failure ? db->cause : (struct error){""};
        self->reconnect_ns = db->failure ? clock_monotonic_ns() + RECONNECT_PAUSE_NS : 0;
    }
    if (!self->session.conn)
        db->failure = error_set(&db->cause, -ENOTCONN, "the database cannot be reached");
}

static bool hold_duty(struct postgres *self, int32_t duty)
{
    struct session *session = &self->session;
    if (!session->holds_duty)
        session->holds_duty =
            DB_NUMBER(&session->db, 0, "SELECT pg_try_advisory_lock(?::int4, ?::int4)",
                      INT((int32_t)session->schema), INT(duty));
    return session->holds_duty;
}

static bool claim(struct db *db, const char *duty, int patience_s)
{
    struct postgres *self = (struct postgres *)db;
    int32_t number = (int32_t)(text_hash(1, duty) >> 33) | 1;
    self->duty = hold_duty(self, number) ? number : 0;
    /* The setting came with release 14. */
    if (self->duty)
        DB_RUN(db,
               "SELECT set_config('idle_session_timeout', ? || 's', false) "
               "WHERE current_setting('idle_session_timeout', true) IS NOT NULL",
               INT(patience_s));
    return self->duty;
}

/*
 * A writer reads what the one before it committed, so it takes no snapshot before the lock. It
 * finds rows by their keys, for which one plan will do.
 */
static void start_writing(struct postgres *self)
{
    struct db *db = &self->session.db;
    db_drain(db_query(db, "BEGIN ISOLATION LEVEL READ COMMITTED", NULL, 0));
    DB_RUN(db,
           "SELECT set_config('idle_in_transaction_session_timeout', '30s', true), "
           "set_config('plan_cache_mode', 'force_generic_plan', true), "
           "pg_advisory_xact_lock(?::int4, ?::int4)",
           INT((int32_t)self->session.schema), INT(WRITE_LOCK));
    if (self->duty && !hold_duty(self, self->duty))
        db_fail(db, -EBUSY, "another server has taken over");
}

/* Another server may be upgraded while this one runs. */
static void start(struct postgres *self, bool writes)
{
    struct db *db = &self->session.db;
    if (writes)
        start_writing(self);
    else
        db_drain(db_query(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL, 0));
    const char *sql = self->version ? "SELECT version FROM jobwatt_state" : "SELECT 0";
    if (db_first_int(db_query(db, sql, NULL, 0), 0) > self->version && !db_is_current(db))
        db_fail(db, -EPROTO, "a later version of jobwatt-server has changed the database's tables");
}

/* That the database has restarted shows only now, when nothing is lost by starting again. */
static void begin(struct db *db, bool writes)
{
    struct postgres *self = (struct postgres *)db;
    if (self->session.conn)
        start(self, writes);
    if (self->session.conn)
        return;
    db->failure = 0;
    reconnect(self);
    start(self, writes);
}

static void end(struct db *db, bool commit)
{
    struct session *session = (struct session *)db;
    ahead_clear(session);
    if (commit)
        db_drain(db_query(db, "COMMIT", NULL, 0));
    session_settle(session);
    if (session->conn && pq.PQtransactionStatus(session->conn) != PQTRANS_IDLE) {
        session_send(session, "ROLLBACK", false, NULL, 0, NULL);
        session_settle(session);
    }
}

/* A little later, so that by then the limit has passed here too. */
static void limit_time(struct db *db, int64_t ns)
{
    DB_RUN(db, "SELECT set_config('statement_timeout', ?::text, true)", INT(ns / NS_PER_MS + 200));
}

static int64_t new_key(struct db *db)
{
    return db_first_int(db_query(db, "SELECT lastval()", NULL, 0), 0);
}

static int64_t get_version(struct db *db)
{
    struct postgres *self = (struct postgres *)db;
    bool has_tables = DB_NUMBER(
        db, 0, "SELECT 1 FROM pg_class WHERE relname = 'jobwatt_state' AND relnamespace = ?::oid",
        INT(self->session.schema));
    int64_t version =
        has_tables ? db_first_int(db_query(db, "SELECT version FROM jobwatt_state", NULL, 0), 0)
                   : 0;
    self->version = self->version ? self->version : version;
    return version;
}

static void set_version(struct db *db, int version)
{
    struct postgres *self = (struct postgres *)db;
    if (!self->version)
        db_script(db, "CREATE TABLE jobwatt_state (version INT PRIMARY KEY);"
                      "INSERT INTO jobwatt_state VALUES (0)");
    self->version = version;
    DB_RUN(db, "UPDATE jobwatt_state SET version = ?", INT(version));
}

static int64_t size_bytes(struct db *db)
{
    return DB_NUMBER(db, 0,
                     "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' "
                     "AND relnamespace = ?::oid",
                     INT(((struct session *)db)->schema));
}

static const struct engine engine = {
    .close = close_db,
    .begin = begin,
    .end = end,
    .script = run_script,
    .query = query,
    .next = next,
    .stop = stop,
    .limit_time = limit_time,
    .keep = ahead_keep,
    .runs_unread = true,
    .columns = count_columns,
    .type = type_at,
    .whole = whole_at,
    .real = real_at,
    .text = text_at,
    .blob = blob_at,
    .new_key = new_key,
    .version = get_version,
    .set_version = set_version,
    .size_bytes = size_bytes,
    .claim = claim,
};

int postgres_open(const char *url, struct db **db, struct error *err)
{
    int rc = libpq_load(err);
    struct postgres *self = rc < 0 ? NULL : calloc(1, sizeof *self);
    *db = (struct db *)self;
    if (!self)
        return rc < 0 ? rc : error_no_memory(err);
    (*db)->engine = &engine;
    if (!(self->session.url = strdup(url)))
        return error_no_memory(err);
    session_connect(&self->session);
    return db_end(*db, false, err);
}
