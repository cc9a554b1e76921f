#include "analysis/stacks/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

double stack_weight_part(struct stack_weight weight, struct stack_weight whole)
{
    double of_time = whole.cpu_us ? (double)weight.cpu_us / (double)whole.cpu_us : 0;
    double of_energy = whole.uj ? (double)weight.uj / (double)whole.uj : 0;
    return of_time > of_energy ? of_time : of_energy;
}

void stack_facts_add(struct stack_facts *sum, const struct stack_facts *term)
{
    sum->hosts += term->hosts;
    sum->samples += term->samples;
    sum->lost += term->lost;
    sum->period_us = term->period_us > sum->period_us ? term->period_us : sum->period_us;
    sum->basis = term->basis > sum->basis ? term->basis : sum->basis;
    sum->misses_kernel |= term->misses_kernel;
    sum->incomplete |= term->incomplete;
}

struct stack_tree *stack_tree_create(void)
{
    struct stack_tree *tree = calloc(1, sizeof *tree);
    if (tree && ARRAY_ADD(tree->frames, tree->count) &&
        name_table_add(&tree->names, STACK_OTHER) == STACK_OTHER_NAME)
        return tree;
    stack_tree_destroy(tree);
    return NULL;
}

void stack_tree_destroy(struct stack_tree *tree)
{
    if (!tree)
        return;
    free(tree->frames);
    text_index_clear(&tree->names);
    lookup_clear(&tree->places);
    free(tree);
}

uint32_t stack_tree_name(struct stack_tree *tree, const char *text)
{
    char clean[STACK_NAME_BYTES];
    TEXT_COPY(clean, text);
    for (char *at = clean; (at = strchr(at, ';'));)
        *at = ':';
    const char *trimmed = text_trim(clean);
    uint32_t name = name_table_add(&tree->names, *trimmed ? trimmed : "?");
    return name == NAME_NONE ? STACK_OTHER_NAME : name;
}

// NOLINTNEXTLINE(misc-no-recursion): once at most
uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, uint32_t name)
{
    uint64_t key = (uint64_t)parent << 32 | name;
    size_t place = lookup_find(&tree->places, key);
    if (place != LOOKUP_NONE)
        return (uint32_t)place;
    struct stack_frame above = tree->frames[parent];
    if (parent != STACK_ROOT && above.name == STACK_OTHER_NAME)
        return parent;
    if (name != STACK_OTHER_NAME &&
        (tree->count >= STACK_MOST_FRAMES || above.depth + 1 >= STACK_MOST_DEPTH))
        return stack_tree_child(tree, parent, STACK_OTHER_NAME);
    struct stack_frame *frame = ARRAY_ADD(tree->frames, tree->count);
    if (!frame)
        return parent;
    *frame = (struct stack_frame){parent, name, above.depth + 1};
    lookup_add(&tree->places, key, tree->count - 1); /* without it, the frame may come twice */
    return (uint32_t)tree->count - 1;
}

uint32_t stack_tree_add(struct stack_tree *tree, uint32_t parent, const char *name,
                        struct stack_weight weight)
{
    uint32_t frame = stack_tree_child(tree, parent, stack_tree_name(tree, name));
    stack_weight_add(&tree->frames[frame].own, weight);
    return frame;
}

struct stack_weight stack_tree_total(const struct stack_tree *tree)
{
    struct stack_weight total = {0};
    for (size_t i = 0; i < tree->count; i++)
        stack_weight_add(&total, tree->frames[i].own);
    return total;
}
