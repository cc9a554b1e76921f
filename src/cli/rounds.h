/* Running a command several times: in "run" itself, or under "repeat". */
#pragma once

#include "cli/session.h"

/* Tells a terminal which run this is: the first `warmup` are the warm-up. */
void rounds_show_progress(const struct config *config, unsigned index, unsigned warmup,
                          unsigned rounds);

/* What "repeat" gives each "run" inside it, as --round-of. A warm-up has the round -1. */
void rounds_make_token(char *token, size_t size, const char *run_id, uint64_t nonce, int round,
                       unsigned rounds);

/* Makes the session that round of the run that the token names. Fails with a usage error. */
int rounds_apply_token(struct session *session, const char *token, bool *is_warmup,
                       struct error *err);

/* Whether the report is due after this round: it is the last, or the run ends with it. */
bool rounds_are_over(const struct session *session, bool failed);
