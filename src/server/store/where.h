/* SQL put together from literals, with every value bound. */
#pragma once

#include "server/store/internal.h"
#include "server/store/usage.h"

struct where {
    struct bytes sql;
    struct value values[13 * FILTER_MOST_VALUES]; /* six lists, and six for each id */
    size_t count;
};

/* Takes a literal, never a user's text. */
void where_add(struct where *where, const char *sql);
void where_bind(struct where *where, const char *sql, struct value value);

/* AND column IN (...), unless the list is empty. */
void where_among(struct where *where, const char *column, const struct text_list *list);

/* For the table `jobs` or `subjects`. A viewer sees others' jobs only as their coordinator. */
void where_filter(struct where *where, const struct filter *filter, bool of_jobs);

/* Also clears the SQL. */
struct rows *where_query(struct store *store, struct where *where);
