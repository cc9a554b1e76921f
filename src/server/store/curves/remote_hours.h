/* Which hours of curves are still to go to a store of time series, and which lie there. */
#pragma once

#include "server/store/curves/tracks.h"

#define REMOTE_LABEL_BYTES 64
#define REMOTE_NEVER_S INT64_MAX

/* A packed hour of a job's part on a node, or with part 0 of the node itself. */
struct remote_hour {
    int64_t node, part, hour_s;
    int64_t sends, sent_s, wake_s; /* it is left alone until wake_s */
};

struct remote_content {
    char label[REMOTE_LABEL_BYTES]; /* of the part: digits, letters and _ */
    char cluster[STORE_NAME_BYTES], node[LEDGER_NAME_BYTES], job[LEDGER_NAME_BYTES];
    struct bytes packed;
    struct tracks tracks;
};

/* Those due of the first hour after *hour_s, which it becomes; STORE_UNKNOWN after the last. */
size_t store_find_due_hours(struct store *store, int64_t *hour_s, int64_t now_s,
                            struct remote_hour **hours);

/* False if it is gone. Clear the content in any case. */
bool store_load_remote_hour(struct store *store, const struct remote_hour *hour,
                            struct remote_content *content);
void remote_content_clear(struct remote_content *content);

void store_note_sending(struct store *store, const struct remote_hour *hour);

/* Deletes the hour unless it has changed since it was loaded, and notes where it now lies. */
void store_hand_over(struct store *store, const struct remote_hour *hour,
                     const struct remote_content *content);

void store_wake_hours(struct store *store);

/* How many hours have been sent more than once. Forgets those that were thinned or deleted. */
int64_t store_count_stuck_hours(struct store *store);

/* Where a part's hours that were handed over lie. */
struct remote_span {
    char label[REMOTE_LABEL_BYTES];
    int64_t from_s, to_s;
    int64_t step_s; /* a multiple of all their steps */
};

bool store_find_remote_span(struct store *store, int64_t node, int64_t part,
                            struct remote_span *span);

/* The first hour that ends after from_s and that the database may have points of, or INT64_MAX. */
int64_t store_next_local_hour_s(struct store *store, int64_t node, int64_t part, int64_t from_s);
