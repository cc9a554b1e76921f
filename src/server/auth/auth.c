#include "server/auth/auth.h"

#include <errno.h>
#include <inttypes.h>
#include <munge.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "server/options.h"
#include "server/store/sessions.h"

#define PURPOSE_PREFIX "jobwatt "

static const char *const role_names[] = {"user", "admin", "agent", "monitor", "proxy"};

const char *role_name(enum role role)
{
    return role_names[__builtin_ctz(role)];
}

enum role role_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(role_names); i++) {
        if (strcmp(name, role_names[i]) == 0)
            return 1U << i;
    }
    return 0;
}

void auth_name_of_uid(uint64_t uid, char name[STORE_NAME_BYTES])
{
    struct passwd entry, *found = NULL;
    char buffer[16384];
    if (uid == (uid_t)uid)
        getpwuid_r((uid_t)uid, &entry, buffer, sizeof buffer, &found);
    if (found && strlen(found->pw_name) < STORE_NAME_BYTES)
        text_copy(name, STORE_NAME_BYTES, found->pw_name);
    else
        snprintf(name, STORE_NAME_BYTES, "%" PRIu64, uid);
}

struct opened {
    char *payload;
    int length;
    uid_t uid;
};

static int open_credential(const struct config *config, const char *credential, bool may_repeat,
                           struct opened *opened, struct error *err)
{
    const char *socket = server_text(config, SERVER_MUNGE_SOCKET);
    if (socket && strcmp(socket, CONFIG_NO_INPUT) == 0)
        return error_set(err, -EACCES, "this server does not take MUNGE; use a token");
    munge_ctx_t context = munge_ctx_create();
    if (!context ||
        (socket && munge_ctx_set(context, MUNGE_OPT_SOCKET, socket) != EMUNGE_SUCCESS)) {
        munge_ctx_destroy(context);
        return error_no_memory(err);
    }
    munge_err_t status = munge_decode(credential, context, (void **)&opened->payload,
                                      &opened->length, &opened->uid, NULL);
    munge_ctx_destroy(context);
    if (status == EMUNGE_SUCCESS || (status == EMUNGE_CRED_REPLAYED && may_repeat))
        return 0;
    if (status == EMUNGE_SOCKET || status == EMUNGE_TIMEOUT)
        return error_set(err, -EAGAIN, "the server cannot reach its munged; use a token");
    return error_set(err, -EACCES, "MUNGE refuses the credential: %s", munge_strerror(status));
}

/* A message may come twice, since the second time changes nothing. */
int auth_open_envelope(const struct config *config, const char *credential, char **payload,
                       size_t *length, struct error *err)
{
    struct opened opened = {0};
    int rc = open_credential(config, credential, true, &opened, err);
    if (rc == 0 && opened.uid != 0)
        rc = error_set(err, -EPERM, "an agent's credential must be root's, not that of uid %u",
                       (unsigned)opened.uid);
    *payload = opened.payload;
    *length = (size_t)opened.length;
    return rc;
}

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; at && *at; at += strspn(at, ", ")) {
        size_t word = strcspn(at, ", ");
        if (word == length && strncmp(at, name, length) == 0)
            return true;
        at += word;
    }
    return false;
}

/* The payload keeps a credential that was made for Slurm, or for another route, from serving here.
 */
static int by_munge(const struct config *config, const char *credential, const char *purpose,
                    struct caller *caller, struct error *err)
{
    struct opened opened = {0};
    int rc = open_credential(config, credential, false, &opened, err);
    const char *stated =
        rc == 0 && opened.payload ? text_after(opened.payload, PURPOSE_PREFIX) : NULL;
    if (rc == 0 && (!stated || strcmp(stated, purpose) != 0))
        rc = error_set(err, -EACCES,
                       "the credential's payload must be \"" PURPOSE_PREFIX "%.200s\"", purpose);
    if (rc == 0) {
        auth_name_of_uid(opened.uid, caller->name);
        caller->role = opened.uid == 0 ? ROLE_ADMIN : ROLE_USER;
        caller->means = BY_MUNGE;
    }
    free(opened.payload);
    return rc;
}

static int take_token(const struct token *token, struct caller *caller, struct error *err)
{
    if (token->revoked_s >= 0 || (token->expires_s >= 0 && time(NULL) >= token->expires_s))
        return error_set(err, -EACCES, "the token %s",
                         token->revoked_s >= 0 ? "was revoked" : "has expired");
    caller->role = role_find(token->role);
    caller->token = token->key;
    TEXT_COPY(caller->name, token->name);
    return 0;
}

static int by_token(struct store *store, const char *secret, struct caller *caller,
                    struct error *err)
{
    char hash[TOKEN_HASH_BYTES];
    struct token token;
    int rc = token_hash(secret, hash, err);
    if (rc < 0)
        return rc;
    return store_find_token(store, hash, &token)
               ? take_token(&token, caller, err)
               : error_set(err, -EACCES, "the token is not known here");
}

int auth_by_session(struct store *store, const char *hash, bool is_link, struct caller *caller,
                    struct error *err)
{
    struct session session;
    struct token token;
    if (!store_find_session(store, hash, &session) || session.is_link != is_link ||
        clock_unix_ms() >= session.expires_ms ||
        (session.token && !store_get_token(store, session.token, &token)))
        return error_set(err, -EACCES, "%s; jobwatt web prints a new link",
                         is_link ? "the link was used or has expired" : "the session has ended");
    *caller = (struct caller){role_find(session.role), role_find(session.role), BY_SESSION};
    TEXT_COPY(caller->name, session.user);
    return session.token ? take_token(&token, caller, err) : 0;
}

static int by_cookie(struct store *store, const char *secret, struct caller *caller,
                     struct error *err)
{
    char hash[TOKEN_HASH_BYTES];
    int rc = token_hash(secret, hash, err);
    return rc < 0 ? rc : auth_by_session(store, hash, false, caller, err);
}

/* A name that had to be cut or cleaned could be somebody else's. */
static int by_proxy(const struct config *config, const char *user, struct caller *caller,
                    struct error *err)
{
    TEXT_COPY(caller->name, user ? user : "");
    if (!user || !user[0] || strcmp(caller->name, user) != 0 || strchr(user, ',') ||
        strcmp(user, "(null)") == 0)
        return error_set(err, -EACCES, "the proxy must name one user, in up to %d bytes, in %s",
                         STORE_NAME_BYTES - 1, server_text(config, SERVER_USER_HEADER));
    caller->role = ROLE_USER;
    caller->means = BY_PROXY;
    return 0;
}

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);
    if (!header || strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return NULL;
    return header + length + strspn(header + length, " ");
}

int auth_identify(const struct config *config, struct store *store,
                  const struct credentials *credentials, struct caller *caller, struct error *err)
{
    const char *token = after_scheme(credentials->authorization, "Bearer");
    const char *munge = after_scheme(credentials->authorization, "MUNGE");
    *caller = (struct caller){0};
    int rc = token   ? by_token(store, token, caller, err)
             : munge ? by_munge(config, munge, credentials->purpose, caller, err)
             : credentials->session && !credentials->authorization
                 ? by_cookie(store, credentials->session, caller, err)
                 : error_set(err, -EACCES, "Authorization must be Bearer or MUNGE");
    if (rc == 0 && caller->role == ROLE_PROXY)
        rc = by_proxy(config, credentials->proxied_user, caller, err);
    caller->own_role = caller->role;
    if (rc == 0 && caller->role == ROLE_USER &&
        is_listed(server_text(config, SERVER_ADMINS), caller->name))
        caller->role = ROLE_ADMIN;
    return rc;
}
