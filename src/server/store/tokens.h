/* Tokens, of which only a hash is kept. */
#pragma once

#include "server/store/store.h"

struct token {
    int64_t key;
    char role[16], name[STORE_NAME_BYTES];
    int64_t made_s, expires_s, revoked_s; /* the last two may be STORE_UNKNOWN: never */
};

/* Sets the key. */
void store_add_token(struct store *store, const char *hash, struct token *token);

/* Also if it has expired or was revoked. */
bool store_find_token(struct store *store, const char *hash, struct token *token);
bool store_get_token(struct store *store, int64_t key, struct token *token);

/* The caller frees *tokens. */
size_t store_list_tokens(struct store *store, struct token **tokens);

/* False if there is none with that key. */
bool store_revoke_token(struct store *store, int64_t key, int64_t now_s);
