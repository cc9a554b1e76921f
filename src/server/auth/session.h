/* From a sign-in link to a browser's session. Each function has its own transaction. */
#pragma once

#include "server/auth/auth.h"

/* -EPERM unless the caller came by MUNGE or a token: a session could otherwise renew itself. */
int session_make_link(struct store *store, const struct caller *caller, int64_t expires_ms,
                      char secret[TOKEN_BYTES], struct error *err);

/* Spends the link, and gives the session's secret. -EACCES if the link is not good. */
int session_open(struct store *store, const char *link, int64_t expires_ms,
                 char secret[TOKEN_BYTES], struct caller *caller, struct error *err);

int session_close(struct store *store, const char *secret, struct error *err);
