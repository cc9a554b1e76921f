/* Who is asking. Nobody is anybody until a token or munged says so. */
#pragma once

#include "base/config.h"
#include "server/store/tokens.h"

/* Bits, so that a route can list those it admits. */
enum role {
    ROLE_USER = 1,
    ROLE_ADMIN = 2,
    ROLE_AGENT = 4,
    ROLE_MONITOR = 8,
    ROLE_PROXY = 16,
};

const char *role_name(enum role role);
enum role role_find(const char *name); /* 0 if there is none */

enum means {
    BY_TOKEN,
    BY_MUNGE,
    BY_PROXY,
    BY_SESSION
};

struct caller {
    enum role role;
    enum role own_role; /* before --admins raised it */
    enum means means;
    int64_t token; /* the key of the one behind a token's or a session's caller; else 0 */
    char name[STORE_NAME_BYTES];
};

#define SESSION_COOKIE "jobwatt_session"

struct credentials {
    const char *authorization; /* each header may be NULL */
    const char *proxied_user;
    const char *session; /* the cookie, which counts only without an Authorization */
    const char *purpose; /* "GET /api/v1/jobs": what a person's MUNGE credential must be for */
};

/* -EACCES if they are not good, and -EAGAIN if munged cannot be asked. Within a transaction. */
int auth_identify(const struct config *config, struct store *store,
                  const struct credentials *credentials, struct caller *caller, struct error *err);

/* The same for the hash of a session's or a link's secret, and before --admins is applied. */
int auth_by_session(struct store *store, const char *hash, bool is_link, struct caller *caller,
                    struct error *err);

/* Opens an agent's MUNGE credential. Fails likewise, or with -EPERM. The caller frees *payload. */
int auth_open_envelope(const struct config *config, const char *credential, char **payload,
                       size_t *length, struct error *err);

/* The login name, or else the number. */
void auth_name_of_uid(uint64_t uid, char name[STORE_NAME_BYTES]);

#define TOKEN_BYTES 72
#define TOKEN_HASH_BYTES 65

int token_make(char secret[TOKEN_BYTES], struct error *err);
int token_hash(const char *secret, char hash[TOKEN_HASH_BYTES], struct error *err);

/* Once for each database: writes agent.token and admin.token, or takes those that are there. */
int token_write_first(struct store *store, const char *folder, struct error *err);
