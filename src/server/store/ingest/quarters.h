/*
 * What agents told of each quarter hour of a part, or with part 0 of the node. A quarter is in one
 * of three places: the node's open row, a row of its own, or a folded day. Folding loses nothing.
 */
#pragma once

#include "server/store/items.h"
#include "server/store/store.h"

/* The items are the visitor's to change. */
typedef void quarter_fn(void *self, int64_t start_s, struct items *items);

/* In no order, and once for each epoch that has the quarter. */
void quarters_visit(struct store *store, int64_t node, int64_t part, quarter_fn *visit, void *self);

/* Appends the items of a quarter that is not open. A folded day is unfolded for it. */
bool quarters_get(struct store *store, int64_t node, int64_t part, int64_t start_s, int64_t epoch,
                  struct items *items);
void quarters_put(struct store *store, int64_t node, int64_t part, int64_t start_s, int64_t epoch,
                  const struct bytes *items);

/* How far store_fold_quarters has come. Start it zeroed. */
struct folding {
    int64_t node, part;
};

/* A short transaction's worth of the UTC days that ended by before_s; true if there may be more. */
bool store_fold_quarters(struct store *store, int64_t before_s, struct folding *folding);
