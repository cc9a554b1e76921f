/* Sign-in links, and the sessions that they become. Only a hash of their secrets is kept. */
#pragma once

#include "server/store/tokens.h"

#define SESSIONS_PER_USER 32

struct session {
    bool is_link;
    char role[16], user[STORE_NAME_BYTES];
    int64_t token; /* the key of the one that asked for the link; 0 for MUNGE */
    int64_t made_ms, expires_ms;
};

/* Also drops all that have expired, and the user's oldest of that kind beyond SESSIONS_PER_USER. */
void store_add_session(struct store *store, const char *hash, const struct session *session);

/* Also if it has expired. */
bool store_find_session(struct store *store, const char *hash, struct session *session);
void store_drop_session(struct store *store, const char *hash);
