/*
 * One connection. Statements are sent without waiting, and their answers collected when one is
 * needed, so a run of writes costs no round trip.
 */
#pragma once

#include "server/store/bytes.h"
#include "server/store/db/engine.h"
#include "server/store/db/postgres/libpq.h"

#define MOST_PENDING 128
#define MOST_KEPT 256

struct answer {
    struct rows rows;
    PGresult *result;  /* NULL while it is pending, or if it failed */
    int row, restored; /* the row in hand; how many have had their texts restored */
    const char *sql;   /* NULL if it cannot be kept */
    struct bytes values;
    uint64_t writes; /* the session's, when it was last known to be true */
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
    bool ends_round[MOST_PENDING];
    size_t pending_count, round_bytes;
    struct answer *kept[MOST_KEPT];
    size_t kept_count;
    uint64_t writes;
};

/* These tell of a failure by db_fail. */
void session_connect(struct session *session);
void session_drop(struct session *session);
bool session_check(struct session *session, const PGresult *result);

/* The answer may be NULL, and is otherwise filled by the next session_settle. */
void session_send(struct session *session, const char *sql, bool is_literal,
                  const struct value *values, size_t count, struct answer *answer);
void session_settle(struct session *session);
