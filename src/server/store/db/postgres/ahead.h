/* Answers that were asked for early, and are kept for as long as no write can have changed them. */
#pragma once

#include "server/store/db/postgres/session.h"

/* The kept answer to this statement, or NULL. If it writes, the answers that it spoils go. */
struct answer *ahead_take(struct session *session, const char *sql, const struct value *values,
                          size_t count);
/* Lets a new answer be kept. The SQL is a literal. */
void ahead_label(struct answer *answer, const char *sql, const struct value *values, size_t count);
void ahead_keep(struct rows *rows);
void ahead_clear(struct session *session);
