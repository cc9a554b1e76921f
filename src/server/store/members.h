/* Who belongs to which project. */
#pragma once

#include "server/store/store.h"

struct member {
    char cluster[STORE_NAME_BYTES]; /* set in what is read */
    char account[STORE_NAME_BYTES], user[STORE_NAME_BYTES];
    bool coordinator;
};

/* Replaces all of a cluster's. A pair may come twice; it is a coordinator if either says so. */
void store_replace_members(struct store *store, const char *cluster, const struct member *members,
                           size_t count);

/* Those of a user's accounts, or with NULL all; by cluster, account and user. The caller frees. */
size_t store_find_members(struct store *store, const char *user, struct member **members);
