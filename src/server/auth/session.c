#include "server/auth/session.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/store/sessions.h"

static int make_secret(char secret[TOKEN_BYTES], char hash[TOKEN_HASH_BYTES], struct error *err)
{
    int rc = token_make(secret, err);
    return rc < 0 ? rc : token_hash(secret, hash, err);
}

static void add(struct store *store, const char *hash, bool is_link, const struct caller *caller,
                int64_t expires_ms)
{
    struct session session = {is_link, .token = caller->token, .made_ms = clock_unix_ms(),
                              .expires_ms = expires_ms};
    TEXT_COPY(session.role, role_name(caller->own_role));
    TEXT_COPY(session.user, caller->name);
    store_add_session(store, hash, &session);
}

int session_make_link(struct store *store, const struct caller *caller, int64_t expires_ms,
                      char secret[TOKEN_BYTES], struct error *err)
{
    char hash[TOKEN_HASH_BYTES];
    if (caller->means != BY_TOKEN && caller->means != BY_MUNGE)
        return error_set(err, -EPERM, "a sign-in link needs MUNGE or a token of your own");
    int rc = make_secret(secret, hash, err);
    if (rc < 0)
        return rc;
    store_begin(store);
    add(store, hash, true, caller, expires_ms);
    return store_commit(store, err);
}

static int conclude(struct store *store, int rc, struct error *err)
{
    int ended = store_commit(store, err);
    return ended < 0 ? ended : rc;
}

/* The first look takes no lock, so a stranger's guesses hold up no agent. */
int session_open(struct store *store, const char *link, int64_t expires_ms,
                 char secret[TOKEN_BYTES], struct caller *caller, struct error *err)
{
    char link_hash[TOKEN_HASH_BYTES], hash[TOKEN_HASH_BYTES];
    int rc = token_hash(link, link_hash, err);
    if (rc < 0 || (rc = make_secret(secret, hash, err)) < 0)
        return rc;
    store_begin_reading(store);
    rc = conclude(store, auth_by_session(store, link_hash, true, caller, err), err);
    if (rc < 0)
        return rc;
    store_begin(store);
    if ((rc = auth_by_session(store, link_hash, true, caller, err)) == 0) {
        store_drop_session(store, link_hash);
        add(store, hash, false, caller, expires_ms);
    }
    return conclude(store, rc, err);
}

int session_close(struct store *store, const char *secret, struct error *err)
{
    char hash[TOKEN_HASH_BYTES];
    struct session session;
    int rc = token_hash(secret, hash, err);
    if (rc < 0)
        return rc;
    store_begin_reading(store);
    bool is_known = store_find_session(store, hash, &session);
    if ((rc = store_commit(store, err)) < 0 || !is_known)
        return rc;
    store_begin(store);
    store_drop_session(store, hash);
    return store_commit(store, err);
}
