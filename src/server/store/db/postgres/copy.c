#include "server/store/db/postgres/copy.h"

#include <stdio.h>

#include "server/store/db/postgres/session.h"
#include "server/store/db/postgres/wire.h"

#define CHUNK_BYTES 65536

void copy_begin(struct copy *copy, struct db *db, const char *table)
{
    static const char header[19] = "PGCOPY\n\377\r\n";
    struct session *session = (struct session *)db;
    char sql[256];
    *copy = (struct copy){db};
    session_settle(session);
    if (db_failed(db))
        return;
    if (pq.PQexitPipelineMode)
        pq.PQexitPipelineMode(session->conn);
    snprintf(sql, sizeof sql, "TRUNCATE %s; COPY %s FROM STDIN (FORMAT binary, FREEZE)", table,
             table);
    PGresult *result = pq.PQexec(session->conn, sql);
    copy->is_open = session_check(session, result);
    pq.PQclear(result);
    bytes_put(&copy->waiting, header, sizeof header);
}

static void send_waiting(struct copy *copy)
{
    struct session *session = (struct session *)copy->db;
    if (copy->waiting.failed)
        db_fail(copy->db, -ENOMEM, "out of memory");
    if (!db_failed(copy->db) && pq.PQputCopyData(session->conn, (const char *)copy->waiting.data,
                                                 (int)copy->waiting.size) != 1)
        session_check(session, NULL);
    copy->waiting.size = 0;
}

void copy_row(struct copy *copy, struct rows *from)
{
    int count = db_columns(from);
    wire_put_integer(&copy->waiting, (uint64_t)count, 2);
    for (int i = 0; i < count; i++) {
        struct value value = db_value(from, i);
        wire_put(&copy->waiting, &value);
    }
    if (copy->waiting.size >= CHUNK_BYTES)
        send_waiting(copy);
}

void copy_end(struct copy *copy)
{
    struct session *session = (struct session *)copy->db;
    if (copy->is_open) {
        wire_put_integer(&copy->waiting, UINT16_MAX, 2);
        send_waiting(copy);
        pq.PQputCopyEnd(session->conn, db_failed(copy->db) ? "given up" : NULL);
        PGresult *result = pq.PQgetResult(session->conn);
        session_check(session, result);
        pq.PQclear(result);
        pq.PQclear(pq.PQgetResult(session->conn));
    }
    bytes_clear(&copy->waiting);
    if (db_failed(copy->db))
        session_drop(session);
    else if (pq.PQenterPipelineMode)
        pq.PQenterPipelineMode(session->conn);
}
