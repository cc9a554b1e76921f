#include "ledger/stacks.h"

#include <stdlib.h>

#include "base/array.h"

#define RECORD struct ledger_frame
static const struct field frame_fields[] = {
    {FIELD("parent", AMOUNT, parent)},
    {FIELD("name", TEXT, name), .required = true},
    {FIELD("cpu_us", AMOUNT, own.cpu_us)},
    {FIELD("uj", BITS, own.uj)}, /* a long job's can pass what a double holds exactly */
    {0},
};
static const struct schema frame_schema = {sizeof(RECORD), frame_fields};
#undef RECORD

#define RECORD struct ledger_stacks
static const char *stacks_fault(const void *record)
{
    const RECORD *stacks = record;
    for (size_t i = 0; i < stacks->frame_count; i++) {
        const struct ledger_frame *frame = &stacks->frames[i];
        if (frame->parent > i)
            return "has a frame that comes before its parent";
        if (frame->own.uj > INT64_MAX || (frame->own.uj && !stacks->facts.basis))
            return "has a frame whose energy is negative, or has no basis";
    }
    return stacks->facts.period_us ? NULL : "has a period of 0";
}

static const char *const bases[] = {"none", "counter", "integrated", "modelled"};
_Static_assert(ARRAY_LENGTH(bases) == BASIS_MODELLED + 1, "each basis has a name");

static const struct field stacks_fields[] = {
    {FIELD("since_ms", NUMBER, since_ms), .required = true},
    {FIELD("period_us", AMOUNT, facts.period_us), .required = true},
    {FIELD("samples", AMOUNT, facts.samples)},
    {FIELD("lost", AMOUNT, facts.lost)},
    {FIELD("basis", CHOICE, facts.basis), .required = true, .names = bases,
     .name_count = ARRAY_LENGTH(bases)},
    {FIELD("misses_kernel", BOOL, facts.misses_kernel)},
    {FIELD("incomplete", BOOL, facts.incomplete)},
    {FIELD("frames", LIST, frames), .schema = &frame_schema,
     COUNTED(frame_count, LEDGER_MAX_FRAMES)},
    {0},
};
const struct schema ledger_stacks_schema = {sizeof(RECORD), stacks_fields, stacks_fault};
#undef RECORD

struct ledger_stacks *ledger_stacks_create(const struct stack_tree *tree, uint64_t since_ms)
{
    struct stack_tree *pruned =
        stack_tree_prune(tree, LEDGER_MAX_FRAMES, LEDGER_MAX_FRAME_NAME_BYTES);
    struct ledger_frame *frames = pruned ? calloc(pruned->count, sizeof *frames) : NULL;
    struct ledger_stacks *stacks = frames ? malloc(sizeof *stacks) : NULL;
    if (stacks)
        *stacks = (struct ledger_stacks){since_ms, tree->facts, frames, pruned->count - 1};
    else
        free(frames);
    for (size_t i = 1; stacks && i < pruned->count; i++) {
        const struct stack_frame *frame = &pruned->frames[i];
        frames[i - 1] = (struct ledger_frame){frame->parent, .own = frame->own};
        TEXT_COPY(frames[i - 1].name, pruned->names.list.items[frame->name]);
    }
    stack_tree_destroy(pruned);
    return stacks;
}

void ledger_stacks_destroy(struct ledger_stacks *stacks)
{
    if (stacks)
        free(stacks->frames);
    free(stacks);
}
