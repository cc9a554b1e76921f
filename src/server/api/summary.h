/* Sums of usage, in groups and spans of time. */
#pragma once

#include "server/api/request.h"

enum grouping {
    BY_CLUSTER = 1,
    BY_ACCOUNT = 2,
    BY_NAME = 4,
    BY_PARTITION = 8
};

#define SUBJECT_GROUPS 4
#define SUBJECT_GROUP_NAMES "cluster", "account", "user", "partition" /* of those bits */

struct sum {
    struct figures figures;
    struct impact impact;
};

struct summary {
    enum subject_kind kind;
    const struct filter *filter;
    unsigned grouping;
    const int64_t *edges_s;
    size_t span_count;
    /* For each group in order, and each span in which it used anything. Only what it is grouped by
     * is set. */
    void (*visit)(void *self, const struct subject *group, size_t span, const struct sum *sum);
    void *self;
};

/* Impacts are worked out if the request has rates. */
void summary_read(struct request *request, const struct summary *summary);

/* Leaves each subject only the names that it is grouped by, and puts the groups in order. */
void summary_group(struct subject *subjects, size_t count, unsigned grouping);
bool summary_same_group(const struct subject *a, const struct subject *b);
void summary_put_group(json_object *row, const struct subject *group, unsigned grouping);

/* The parameters from and to, widened to whole quarter hours. */
void summary_period(struct request *request, int64_t usual_span_s, int64_t edges_s[2]);
