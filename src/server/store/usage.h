/* Sums over time, kept as the records come, so that no summary has to read jobs. */
#pragma once

#include "base/text.h"
#include "server/store/figures.h"
#include "server/store/store.h"

/* The database holds these numbers. */
enum subject_kind {
    SUBJECT_JOBS,      /* of one user in one account and partition */
    SUBJECT_NODE,      /* its books */
    SUBJECT_CLUSTER,   /* the books of all its nodes */
    SUBJECT_PARTITION, /* the jobs of all users and accounts in it */
    SUBJECT_ACCOUNT    /* the jobs of all its users in one partition */
};

struct subject {
    int64_t key;
    enum subject_kind kind;
    char cluster[STORE_NAME_BYTES], account[STORE_NAME_BYTES], partition[STORE_NAME_BYTES];
    char name[LEDGER_NAME_BYTES]; /* the user's or the node's */
};

/* Joules in consecutive quarter hours of one UTC day, for factors to be applied to. */
struct profile {
    int64_t start_s;
    size_t count;
    double host_j[DAY_QUARTERS], gpu_j[DAY_QUARTERS];
};

#define FILTER_MOST_VALUES 64

/* An empty list lets all pass. */
struct filter {
    struct text_list clusters, accounts, partitions;
    struct text_list names; /* of users, or nodes */
    /* Unless NULL, only this user's own, and those of the accounts that they may see. */
    const char *viewer;
};

/*
 * The caller frees *subjects. A viewer sees the accounts of which they are a member, and their own
 * jobs in others, which therefore come along with SUBJECT_ACCOUNT.
 */
size_t store_find_subjects(struct store *store, enum subject_kind kind, const struct filter *filter,
                           struct subject **subjects);

typedef void usage_fn(void *self, size_t span, const struct figures *figures,
                      const struct profile *profile);

/*
 * Gives what the subject used in each span, in pieces. Span i runs from edges_s[i] to the next;
 * the edges rise and are whole quarter hours.
 */
void store_read_usage(struct store *store, int64_t subject, const int64_t *edges_s,
                      size_t span_count, usage_fn *visit, void *self);

/*
 * What an earlier version stored is added to the sums of accounts and partitions, one user's at a
 * time, which says whether there may be more. Those sums are of no use until it is done.
 */
bool store_widen_sums(struct store *store);
bool store_has_wider_sums(struct store *store);

/* The start of the first UTC day with any usage, or STORE_UNKNOWN. */
int64_t store_first_usage_s(struct store *store);
