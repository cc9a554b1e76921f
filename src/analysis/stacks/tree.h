/* Call stacks, joined where they begin alike, with the CPU time and the energy of each. */
#pragma once

#include "analysis/result.h"
#include "analysis/stacks/names.h"

#define STACK_NAME_BYTES 241
#define STACK_MOST_DEPTH 260
#define STACK_MOST_FRAMES 262144

/* Frames that are no functions. */
#define STACK_GPU "[GPU]"
#define STACK_OFF_CPU "[off CPU]"
#define STACK_UNSAMPLED "[not sampled]"
#define STACK_HIDDEN "[hidden]"
#define STACK_OTHER "[other]"

/* Frame 0 is the root, which has no weight. Name 0 is STACK_OTHER. */
#define STACK_ROOT 0
#define STACK_OTHER_NAME 0

struct stack_weight {
    uint64_t cpu_us, uj;
};

static inline void stack_weight_add(struct stack_weight *sum, struct stack_weight term)
{
    sum->cpu_us += term.cpu_us;
    sum->uj += term.uj;
}

/* The greater of its parts of the time and of the energy. */
double stack_weight_part(struct stack_weight weight, struct stack_weight whole);

struct stack_frame {
    uint32_t parent, name, depth; /* a parent comes before its children */
    struct stack_weight own;
};

/* How the stacks were come by. */
struct stack_facts {
    uint64_t hosts; /* that were sampled, once for each round */
    uint64_t samples, lost;
    uint64_t period_us; /* the longest */
    enum basis basis;   /* of the energy */
    bool misses_kernel, incomplete;
};

void stack_facts_add(struct stack_facts *sum, const struct stack_facts *term);

struct stack_tree {
    struct stack_facts facts;
    struct stack_frame *frames;
    size_t count;
    struct text_index names;
    struct lookup places;
};

/* NULL without memory. */
struct stack_tree *stack_tree_create(void);
void stack_tree_destroy(struct stack_tree *tree);

/*
 * These find or add. Past a limit, or without memory, they give STACK_OTHER or the parent, so no
 * weight is lost. A name is cut to size, and loses what would break a line of folded stacks.
 */
uint32_t stack_tree_name(struct stack_tree *tree, const char *text);
uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, uint32_t name);

/* Finds or adds the frame, and adds to its own weight. */
uint32_t stack_tree_add(struct stack_tree *tree, uint32_t parent, const char *name,
                        struct stack_weight weight);

struct stack_weight stack_tree_total(const struct stack_tree *tree);

/* A copy with the heaviest frames. The rest become their callers' STACK_OTHER. NULL without memory.
 */
struct stack_tree *stack_tree_prune(const struct stack_tree *tree, size_t most_frames,
                                    size_t most_name_bytes);

/* A frame or a function, with and without what it calls. The name is the tree's. */
struct stack_row {
    const char *name;
    struct stack_weight own, total;
    uint32_t depth;      /* 0 at the top */
    uint32_t parent_row; /* counted from 1; 0 at the top */
    uint32_t name_number;
};

/* The frames that have weight: depth first, and siblings by name. The caller frees the rows. */
int stack_tree_rows(const struct stack_tree *tree, struct stack_row **rows, size_t *count);

/* The names that have weight of their own, heaviest first. A recursion counts once in a total. */
int stack_tree_functions(const struct stack_tree *tree, struct stack_row **rows, size_t *count);
