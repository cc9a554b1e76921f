/*
 * What a node's next message will change again, in one row, so that a message rewrites one page for
 * it and not two for each job. What a message no longer tells of moves on to its own table.
 */
#pragma once

#include "server/store/internal.h"

/* As start_s: the entry holds the sequence and last_ms of a part, if later than its row's. */
#define OPEN_STAMP INT64_C(-1)

struct open_entry {
    int64_t part, start_s, epoch;
    struct bytes body; /* a quarter's items */
    bool is_told;      /* by the message in hand */
};

struct open_row {
    int64_t node;
    struct open_entry *entries;
    size_t count;
    bool has_changed;
};

/* The query of open_row_begin, for db_keep. */
struct rows *open_row_ask(struct store *store, int64_t node);

/* Between these two the row is store->open, and all who read it get that. */
void open_row_begin(struct store *store, int64_t node, struct open_row *row);
void open_row_end(struct store *store);

/* Both are of the message in hand. NULL if there is none; for want of memory. */
struct open_entry *open_row_find(struct store *store, int64_t part, int64_t start_s, int64_t epoch);
struct open_entry *open_row_add(struct store *store, int64_t part, int64_t start_s, int64_t epoch);

typedef void open_entry_fn(void *self, const struct open_entry *entry);
void open_row_visit(struct store *store, int64_t node, int64_t part, open_entry_fn *visit,
                    void *self);

struct part;

/* Notes that the message in hand changes only the part's epoch, sequence and last_ms. */
void open_row_put_stamp(struct store *store, const struct part *part);
/* Brings those three up to date in a part that was read from its table. */
void open_row_get_stamp(struct store *store, struct part *part);
