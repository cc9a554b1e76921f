#include "server/store/tokens.h"

#include "server/store/internal.h"

#define TOKEN_SELECT "SELECT key, role, name, made_s, expires_s, revoked_s FROM tokens "

void store_add_token(struct store *store, const char *hash, struct token *token)
{
    DB_RUN(store->db,
           "INSERT INTO tokens (hash, role, name, made_s, expires_s, revoked_s) "
           "VALUES (?, ?, ?, ?, ?, -1)",
           TEXT(hash), TEXT(token->role), TEXT(token->name), INT(token->made_s),
           INT(token->expires_s));
    token->key = db_new_key(store->db);
}

static void token_from_row(struct rows *rows, struct token *token)
{
    token->key = db_int(rows, 0);
    DB_COPY(token->role, rows, 1);
    DB_COPY(token->name, rows, 2);
    token->made_s = db_int(rows, 3);
    token->expires_s = db_int(rows, 4);
    token->revoked_s = db_int(rows, 5);
}

static bool first_token(struct rows *rows, struct token *token)
{
    if (!db_next(rows))
        return false;
    token_from_row(rows, token);
    db_stop(rows);
    return true;
}

bool store_find_token(struct store *store, const char *hash, struct token *token)
{
    return first_token(DB_QUERY(store->db, TOKEN_SELECT "WHERE hash = ?", TEXT(hash)), token);
}

bool store_get_token(struct store *store, int64_t key, struct token *token)
{
    return first_token(DB_QUERY(store->db, TOKEN_SELECT "WHERE key = ?", INT(key)), token);
}

size_t store_list_tokens(struct store *store, struct token **tokens)
{
    size_t count = 0;
    *tokens = NULL;
    for (struct rows *rows = db_query(store->db, TOKEN_SELECT "ORDER BY key", NULL, 0);
         db_next(rows);) {
        struct token *token = STORE_ADD(store, *tokens, count);
        if (token)
            token_from_row(rows, token);
    }
    return count;
}

bool store_revoke_token(struct store *store, int64_t key, int64_t now_s)
{
    DB_RUN(store->db, "UPDATE tokens SET revoked_s = ? WHERE key = ? AND revoked_s < 0", INT(now_s),
           INT(key));
    return DB_NUMBER(store->db, 0, "SELECT 1 FROM tokens WHERE key = ?", INT(key));
}
