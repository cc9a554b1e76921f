/* A job's sampled stacks on one node, as they travel. */
#pragma once

#include "analysis/stacks/tree.h"
#include "ledger/schema.h"

/* With these, the stacks of one job always fit in a message. */
#define LEDGER_MAX_FRAMES 3000
#define LEDGER_MAX_FRAME_NAME_BYTES (64U << 10)

struct ledger_frame {
    uint64_t parent; /* an earlier frame, counted from 1; 0 at the top */
    char name[STACK_NAME_BYTES];
    struct stack_weight own;
};

/* All since a time. A later message's replace those with the same time; the others add up. */
struct ledger_stacks {
    uint64_t since_ms;
    struct stack_facts facts;
    struct ledger_frame *frames;
    size_t frame_count;
};

extern const struct schema ledger_stacks_schema;

/* The heaviest frames, with the rest joined. NULL without memory. */
struct ledger_stacks *ledger_stacks_create(const struct stack_tree *tree, uint64_t since_ms);
void ledger_stacks_destroy(struct ledger_stacks *stacks);
