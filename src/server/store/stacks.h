/* Sampled stacks: a row for each part that has them, and none for any other. */
#pragma once

#include "ledger/stacks.h"
#include "server/store/store.h"

/* Changes nothing unless the stamp is later than that of the same stacks as they are kept. */
void store_put_stacks(struct store *store, int64_t part, int64_t epoch, int64_t sequence,
                      const struct ledger_stacks *stacks);

/* Adds a job's to the tree: those of the named nodes, or of all if none is named. */
void store_read_stacks(struct store *store, int64_t job, const struct text_list *nodes,
                       struct stack_tree *tree);
