/* A tree of stacks as it is shown: pruned, in order, or by function. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/tree.h"

struct entry {
    struct stack_weight total;
    uint32_t first_child, next; /* STACK_ROOT for none */
    uint32_t copy;
    bool is_kept;
};

/* One for each frame; and the frames' numbers, to be sorted. */
struct survey {
    const struct stack_tree *tree;
    struct entry *entries;
    uint32_t *order;
};

typedef int compare_fn(const void *left, const void *right, void *survey);

static bool survey_make(struct survey *survey, const struct stack_tree *tree, compare_fn *compare)
{
    *survey = (struct survey){tree, calloc(tree->count, sizeof *survey->entries),
                              calloc(tree->count, sizeof *survey->order)};
    if (!survey->entries || !survey->order)
        return false;
    for (uint32_t i = (uint32_t)tree->count - 1; i > STACK_ROOT; i--) {
        struct entry *entry = &survey->entries[i],
                     *above = &survey->entries[tree->frames[i].parent];
        stack_weight_add(&entry->total, tree->frames[i].own);
        stack_weight_add(&above->total, entry->total);
        survey->order[i] = i;
    }
    qsort_r(survey->order + 1, tree->count - 1, sizeof *survey->order, compare, survey);
    return true;
}

static void survey_clear(struct survey *survey)
{
    free(survey->entries);
    free(survey->order);
}

static const char *name_of(const struct stack_tree *tree, uint32_t frame)
{
    return tree->names.list.items[tree->frames[frame].name];
}

/* Among equals a parent stays ahead of its children. */
static int compare_totals(const void *left, const void *right, void *self)
{
    const struct entry *entries = ((const struct survey *)self)->entries;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double of_a = stack_weight_part(entries[a].total, entries[STACK_ROOT].total);
    double of_b = stack_weight_part(entries[b].total, entries[STACK_ROOT].total);
    if (of_a != of_b)
        return of_a > of_b ? -1 : 1;
    return a < b ? -1 : 1;
}

/* Any frame that is kept may need a STACK_OTHER below it, so each counts twice. */
static void choose_frames(struct survey *survey, size_t most_frames, size_t most_name_bytes)
{
    const struct stack_tree *tree = survey->tree;
    size_t room = tree->count - 1 <= most_frames ? tree->count : (most_frames + 1) / 2, bytes = 0;
    for (size_t i = 1; i < tree->count && i < room; i++) {
        bytes += strlen(name_of(tree, survey->order[i])) + sizeof STACK_OTHER;
        survey->entries[survey->order[i]].is_kept = bytes <= most_name_bytes;
    }
}

struct stack_tree *stack_tree_prune(const struct stack_tree *tree, size_t most_frames,
                                    size_t most_name_bytes)
{
    struct survey survey;
    struct stack_tree *copy =
        survey_make(&survey, tree, compare_totals) ? stack_tree_create() : NULL;
    if (copy) {
        copy->facts = tree->facts;
        choose_frames(&survey, most_frames, most_name_bytes);
    }
    for (uint32_t i = 1; copy && i < tree->count; i++) {
        struct entry *entry = &survey.entries[i];
        entry->copy =
            stack_tree_add(copy, survey.entries[tree->frames[i].parent].copy,
                           entry->is_kept ? name_of(tree, i) : STACK_OTHER, tree->frames[i].own);
    }
    survey_clear(&survey);
    return copy;
}

static int compare_names(const void *left, const void *right, void *self)
{
    const struct stack_tree *tree = ((const struct survey *)self)->tree;
    return strcmp(name_of(tree, *(const uint32_t *)left), name_of(tree, *(const uint32_t *)right));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as STACK_MOST_DEPTH
static void list_children(const struct survey *survey, uint32_t parent, uint32_t parent_row,
                          struct stack_row *rows, size_t *count)
{
    for (uint32_t i = survey->entries[parent].first_child; i; i = survey->entries[i].next) {
        const struct stack_frame *frame = &survey->tree->frames[i];
        rows[(*count)++] =
            (struct stack_row){name_of(survey->tree, i), frame->own, survey->entries[i].total,
                               frame->depth - 1,         parent_row, frame->name};
        list_children(survey, i, (uint32_t)*count, rows, count);
    }
}

int stack_tree_rows(const struct stack_tree *tree, struct stack_row **rows, size_t *count)
{
    struct survey survey;
    *count = 0;
    *rows = survey_make(&survey, tree, compare_names) ? calloc(tree->count, sizeof **rows) : NULL;
    for (size_t i = tree->count - 1; *rows && i > 0; i--) {
        uint32_t frame = survey.order[i];
        struct entry *entry = &survey.entries[frame];
        struct entry *above = &survey.entries[tree->frames[frame].parent];
        if (entry->total.cpu_us || entry->total.uj) {
            entry->next = above->first_child;
            above->first_child = frame;
        }
    }
    if (*rows)
        list_children(&survey, STACK_ROOT, 0, *rows, count);
    survey_clear(&survey);
    return *rows ? 0 : -ENOMEM;
}

static int compare_own(const void *left, const void *right, void *whole)
{
    const struct stack_row *a = left, *b = right;
    double of_a = stack_weight_part(a->own, *(const struct stack_weight *)whole);
    double of_b = stack_weight_part(b->own, *(const struct stack_weight *)whole);
    if (of_a != of_b)
        return of_a > of_b ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* A function's depth is meanwhile the row from which on a frame of it is no recursion. */
static void sum_by_name(const struct stack_row *frames, size_t count, struct stack_row *functions)
{
    for (size_t i = 0; i < count; i++) {
        const struct stack_row *frame = &frames[i];
        struct stack_row *function = &functions[frame->name_number];
        function->name = frame->name;
        stack_weight_add(&function->own, frame->own);
        /* A process may be named as one of its functions is. */
        if (frame->depth == 0) {
            stack_weight_add(&function->total, frame->own);
        } else if (i >= function->depth) {
            stack_weight_add(&function->total, frame->total);
            for (function->depth = (uint32_t)i + 1;
                 function->depth < count && frames[function->depth].depth > frame->depth;)
                function->depth++;
        }
    }
}

int stack_tree_functions(const struct stack_tree *tree, struct stack_row **rows, size_t *count)
{
    struct stack_row *frames;
    size_t frame_count, name_count = tree->names.list.count;
    *count = 0;
    *rows = stack_tree_rows(tree, &frames, &frame_count) == 0 ? calloc(name_count, sizeof **rows)
                                                              : NULL;
    if (*rows) {
        sum_by_name(frames, frame_count, *rows);
        for (const struct stack_row *row = *rows; row < *rows + name_count; row++) {
            if (row->own.cpu_us || row->own.uj)
                (*rows)[(*count)++] = (struct stack_row){row->name, row->own, row->total};
        }
        struct stack_weight whole = stack_tree_total(tree);
        qsort_r(*rows, *count, sizeof **rows, compare_own, &whole);
    }
    free(frames);
    return *rows ? 0 : -ENOMEM;
}
