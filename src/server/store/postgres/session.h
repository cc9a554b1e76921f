/*
 * One connection. Statements are sent without waiting, and their answers collected when one is
 * needed, so a run of writes costs no round trip.
 */
#pragma once

#include "server/store/bytes.h"
#include "server/store/engine.h"
#include "server/store/postgres/libpq.h"

#define MOST_PENDING 128

struct answer {
    struct rows rows;
    PGresult *result; /* NULL while it is pending, or if it failed */
    int row;
};

struct session {
    struct db db;
    char *url;
    PGconn *conn;    /* NULL once it is lost */
    int64_t schema;  /* its number, which keeps the locks of two sites apart */
    bool holds_duty; /* which is lost with the connection */
    struct prepared {
        const char *sql;
        uint64_t types; /* a hash of its values' */
    } prepared[STATEMENT_SLOTS];
    struct answer *pending[MOST_PENDING]; /* NULL where nobody waits for it */
    size_t pending_count, pending_bytes;
};

/* These tell of a failure by db_fail. */
void session_connect(struct session *session);
void session_drop(struct session *session);
bool session_check(struct session *session, const PGresult *result);

/* The answer may be NULL, and is otherwise filled by the next session_settle. */
void session_send(struct session *session, const char *sql, bool is_literal,
                  const struct value *values, size_t count, struct answer *answer);
void session_settle(struct session *session);
