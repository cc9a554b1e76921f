#include "server/store/sessions.h"

#include "server/store/internal.h"

void store_add_session(struct store *store, const char *hash, const struct session *session)
{
    DB_RUN(store->db, "DELETE FROM sessions WHERE expires_ms <= ?", INT(session->made_ms));
    DB_RUN(store->db,
           "DELETE FROM sessions WHERE username = ?1 AND is_link = ?2 AND hash NOT IN (SELECT hash "
           "FROM sessions WHERE username = ?1 AND is_link = ?2 ORDER BY made_ms DESC LIMIT ?3)",
           TEXT(session->user), INT(session->is_link), INT(SESSIONS_PER_USER - 1));
    DB_RUN(store->db, "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)", TEXT(hash),
           INT(session->is_link), TEXT(session->role), TEXT(session->user), INT(session->token),
           INT(session->made_ms), INT(session->expires_ms));
}

bool store_find_session(struct store *store, const char *hash, struct session *session)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT is_link, role, username, token, made_ms, expires_ms FROM sessions WHERE hash = ?",
        TEXT(hash));
    if (!db_next(rows))
        return false;
    session->is_link = db_int(rows, 0);
    DB_COPY(session->role, rows, 1);
    DB_COPY(session->user, rows, 2);
    session->token = db_int(rows, 3);
    session->made_ms = db_int(rows, 4);
    session->expires_ms = db_int(rows, 5);
    db_stop(rows);
    return true;
}

void store_drop_session(struct store *store, const char *hash)
{
    DB_RUN(store->db, "DELETE FROM sessions WHERE hash = ?", TEXT(hash));
}
