/* Writes the sums of usage.h. A transaction's changes are gathered, so each row is written once. */
#pragma once

#include "server/store/db/db.h"
#include "server/store/usage.h"

/* Makes it if it is new. */
int64_t rollup_subject(struct store *store, enum subject_kind kind, const char *cluster,
                       const char *account, const char *name, const char *partition);

/* The query for its key. */
struct rows *rollup_ask_subject(struct store *store, enum subject_kind kind, const char *cluster,
                                const char *account, const char *name, const char *partition);

/* Also to those that the subject is part of. Subject 0 has no sums. */
void rollup_add(struct store *store, int64_t subject, int64_t start_s, const struct figures *term,
                int sign);
void rollup_flush(struct store *store);
void rollup_discard(struct store *store);

/*
 * What the latest quarter that agents told of has gained. It stays in the subject's own row, and
 * joins the sums of the quarter and the day once a later one is told of. Readers add it.
 */
struct tally {
    int64_t parent;
    int64_t start_s; /* or STORE_UNKNOWN */
    struct figures figures;
};

void rollup_load_tally(struct store *store, int64_t subject, struct tally *tally);

void profile_read(struct profile *profile, int64_t day_s, struct reader *reader);
void profile_set(struct profile *profile, size_t index, const struct figures *figures);
