#include "server/store/db/postgres/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "server/store/db/postgres/dialect.h"
#include "server/store/db/postgres/wire.h"

/*
 * libpq sends once it has 8 kB. The database times an idle transaction only between two rounds, so
 * a server that froze in the middle of one would keep the lock.
 */
#define MOST_ROUND_BYTES 7000
#define BYTES_PER_STATEMENT 64

/*
 * A commit that is not on disk must not be acknowledged. Every query has an index, and a plan made
 * while a table was small is kept. The keepalives free the locks of a server whose machine is gone.
 */
#define SETTINGS                                                               \
    "SET enable_seqscan = off; SET jit = off; SET lock_timeout = '45s';"       \
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;"           \
    "SET tcp_keepalives_count = 4; SET tcp_user_timeout = '30s';"              \
    "SELECT set_config('synchronous_commit', 'on', false) "                    \
    "WHERE current_setting('synchronous_commit') = 'off';"                     \
    "SELECT (SELECT oid FROM pg_namespace WHERE nspname = current_schema()), " \
    "current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')"

static void fail(struct session *session, int code, const char *what, const char *message)
{
    char cause[768];
    snprintf(cause, sizeof cause, "%s: %.*s", what, (int)strcspn(message, "\n"), message);
    db_fail(&session->db, code, cause);
}

bool session_check(struct session *session, const PGresult *result)
{
    ExecStatusType status = pq.PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN)
        return true;
    const char *state = pq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    int code = !state                        ? -EIO
               : strcmp(state, "53100") == 0 ? -ENOSPC
               : strcmp(state, "55P03") == 0 ? -EBUSY
                                             : -EIO;
    fail(session, code, "the database failed",
         message ? message : pq.PQerrorMessage(session->conn));
    return false;
}

void session_drop(struct session *session)
{
    if (session->conn)
        pq.PQfinish(session->conn);
    session->conn = NULL;
    session->holds_duty = false;
    session->pending_count = session->round_bytes = 0;
    memset(session->prepared, 0, sizeof session->prepared);
}

/* A password with a bare @ or / spills into the parts that libpq's messages quote. */
static bool is_well_formed(const char *url)
{
    PQconninfoOption *options = pq.PQconninfoParse(url, NULL);
    bool good = options != NULL;
    for (const PQconninfoOption *option = options; good && option->keyword; option++) {
        if (option->val && strcmp(option->keyword, "port") == 0)
            good = !option->val[strspn(option->val, "0123456789,")];
        else if (option->val &&
                 (strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "dbname") == 0))
            good = !strchr(option->val, '@');
    }
    pq.PQconninfoFree(options);
    return good;
}

static void ignore_notice(void *unused, const char *text)
{
    (void)unused, (void)text;
}

static void set_up(struct session *session)
{
    pq.PQsetNoticeProcessor(session->conn, ignore_notice, NULL);
    PGresult *result = pq.PQexec(session->conn, SETTINGS);
    if (session_check(session, result)) {
        session->schema = strtoll(pq.PQgetvalue(result, 0, 0), NULL, 10);
        if (!session->schema)
            db_fail(&session->db, -ENOENT, "no schema of the database's search_path exists");
        if (pq.PQgetvalue(result, 0, 1)[0] != 't')
            db_fail(&session->db, -EPROTO, "the database's encoding must be UTF8");
    }
    pq.PQclear(result);
    if (pq.PQenterPipelineMode)
        pq.PQenterPipelineMode(session->conn);
}

void session_connect(struct session *session)
{
    /* The URL overrides what stands before it. */
    const char *const pairs[][2] = {{"connect_timeout", "5"},
                                    {"keepalives_idle", "10"},
                                    {"keepalives_interval", "5"},
                                    {"keepalives_count", "4"},
                                    {"tcp_user_timeout", "30000"},
                                    {"target_session_attrs", "read-write"},
                                    {"fallback_application_name", "jobwatt-server"},
                                    {"dbname", session->url},
                                    {"client_encoding", "UTF8"}};
    const char *keys[ARRAY_LENGTH(pairs) + 1] = {0}, *values[ARRAY_LENGTH(keys)] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }
    if (!is_well_formed(session->url)) {
        db_fail(&session->db, -EINVAL,
                "the database's URL must be like postgresql://USER@HOST:PORT/NAME?KEY=VALUE, with "
                "libpq's keys, and with %40, %2F and %25 for @, / and % in a password");
        return;
    }
    session->conn = pq.PQconnectdbParams(keys, values, 1);
    if (pq.PQstatus(session->conn) == CONNECTION_OK)
        set_up(session);
    else
        fail(session, -ENOTCONN, "cannot reach the database", pq.PQerrorMessage(session->conn));
    if (session->db.failure)
        session_drop(session);
}

/* What the database has said may tell why. */
static void give_up(struct session *session)
{
    session_check(session, NULL);
    session_drop(session);
}

static bool collect(struct session *session, struct answer *answer)
{
    PGresult *result = pq.PQgetResult(session->conn);
    if (session_check(session, result) && answer)
        answer->result = result;
    else
        pq.PQclear(result);
    while (pq.PQstatus(session->conn) == CONNECTION_OK && (result = pq.PQgetResult(session->conn)))
        pq.PQclear(result);
    return pq.PQstatus(session->conn) == CONNECTION_OK;
}

/* Sends what is pending, and does not wait. After a failure a transaction refuses later rounds. */
static bool end_round(struct session *session)
{
    if (!pq.PQpipelineSync || session->ends_round[session->pending_count - 1])
        return true;
    session->ends_round[session->pending_count - 1] = true;
    session->round_bytes = 0;
    return pq.PQpipelineSync(session->conn);
}

void session_settle(struct session *session)
{
    if (!session->pending_count)
        return;
    bool is_up = end_round(session);
    for (size_t i = 0; is_up && i < session->pending_count; i++) {
        is_up = collect(session, session->pending[i]);
        if (is_up && session->ends_round[i])
            pq.PQclear(pq.PQgetResult(session->conn));
    }
    session->pending_count = 0;
    if (!is_up || pq.PQstatus(session->conn) != CONNECTION_OK)
        give_up(session);
}

static void expect(struct session *session, bool was_sent, struct answer *answer, size_t size)
{
    if (!was_sent) {
        give_up(session);
        return;
    }
    session->ends_round[session->pending_count] = false;
    session->pending[session->pending_count++] = answer;
    session->round_bytes += size;
    if (!pq.PQpipelineSync || session->pending_count == MOST_PENDING)
        session_settle(session);
    else if (session->round_bytes > MOST_ROUND_BYTES && !end_round(session))
        give_up(session);
}

struct parameters {
    int count;
    const char **data;
    int *lengths, *formats;
    Oid *oids;
    uint64_t types;
    struct bytes bytes;
};

static bool encode(struct parameters *to, const struct value *values, size_t count)
{
    to->data = (const char **)calloc(count + 1, sizeof(char *) + 2 * sizeof(int) + sizeof(Oid));
    if (!to->data)
        return false;
    to->count = (int)count;
    to->lengths = (int *)(to->data + count);
    to->formats = to->lengths + count;
    to->oids = (Oid *)(to->formats + count);
    for (size_t i = 0; i < count; i++) {
        to->lengths[i] = wire_put(&to->bytes, &values[i]);
        to->formats[i] = 1;
        to->oids[i] = wire_oid(values[i].type);
        to->types = to->types * 1000003 + to->oids[i] + 1;
    }
    const char *at = (const char *)to->bytes.data;
    for (size_t i = 0; !to->bytes.failed && i < count; i++) {
        to->data[i] = to->lengths[i] < 0 ? NULL : at + 4;
        at += 4 + (to->data[i] ? to->lengths[i] : 0);
    }
    return !to->bytes.failed;
}

static struct prepared *find_slot(struct session *session, const char *sql, uint64_t types)
{
    for (size_t i = 0; i < STATEMENT_SLOTS; i++) {
        struct prepared *slot = &session->prepared[statement_slot(sql, i)];
        if (!slot->sql || (slot->sql == sql && slot->types == types))
            return slot;
    }
    return NULL;
}

/* Waits, since a statement that an earlier failure has cancelled is not prepared. */
static bool prepare(struct session *session, const char *name, const char *text,
                    const struct parameters *given)
{
    struct answer answer = {0};
    expect(session, pq.PQsendPrepare(session->conn, name, text, given->count, given->oids), &answer,
           0);
    session_settle(session);
    pq.PQclear(answer.result);
    return answer.result && session->conn;
}

static void send_encoded(struct session *session, const char *sql, struct prepared *slot,
                         const char *text, const struct parameters *given, struct answer *answer)
{
    char name[24];
    snprintf(name, sizeof name, "s%td", slot ? slot - session->prepared : 0);
    if (slot && !slot->sql) {
        if (!prepare(session, name, text, given))
            return;
        *slot = (struct prepared){sql, given->types};
    }
    size_t size = BYTES_PER_STATEMENT + given->bytes.size + 2 * (size_t)given->count;
    int sent = slot ? pq.PQsendQueryPrepared(session->conn, name, given->count, given->data,
                                             given->lengths, given->formats, 1)
                    : pq.PQsendQueryParams(session->conn, text, given->count, given->oids,
                                           given->data, given->lengths, given->formats, 1);
    expect(session, sent, answer, size + (slot ? 0 : strlen(text)));
}

void session_send(struct session *session, const char *sql, bool is_literal,
                  const struct value *values, size_t count, struct answer *answer)
{
    struct parameters given = {0};
    struct bytes text = {0};
    bool encoded = encode(&given, values, count);
    struct prepared *slot = is_literal ? find_slot(session, sql, given.types) : NULL;
    if (!slot || !slot->sql)
        dialect_query(sql, values, count, &text);
    if (!encoded || text.failed)
        db_fail(&session->db, -ENOMEM, "out of memory");
    else if (!session->conn)
        db_fail(&session->db, -ENOTCONN, "the connection to the database is lost");
    else
        send_encoded(session, sql, slot, text.data ? (const char *)text.data : "", &given, answer);
    bytes_clear(&text);
    bytes_clear(&given.bytes);
    free((void *)given.data);
}
