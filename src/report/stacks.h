/* Sampled stacks, for a run's report and for a job's. */
#pragma once

#include "analysis/stacks/tree.h"
#include "report/json_build.h"
#include "report/markup.h"

#define STACKS_MOST_IN_ANSWER 20000 /* frames, from the server */
#define STACKS_WEIGHT_HELP "of folded stacks: time (CPU microseconds) or energy (microjoules)"

/* -EINVAL unless it is "time" or "energy". */
int stacks_parse_weight(const char *text, bool *by_energy, struct error *err);

struct stack_summary {
    struct stack_facts facts;
    struct stack_weight whole;
    const struct stack_row *functions; /* heaviest first */
    size_t count;
};

/* The heaviest functions, and what the figures rest on. */
void stacks_print_summary(struct stack_summary summary, enum markup markup, FILE *out);

/* The same of a tree. Nothing for NULL. */
void stacks_print(const struct stack_tree *tree, enum markup markup, FILE *out);

/* Adds the facts, the totals and the heaviest functions. False without memory. */
bool stacks_put_json(const struct stack_tree *tree, json_object *object);

/* Adds "frames", depth first. False without memory. */
bool stacks_put_frames(const struct stack_tree *tree, size_t most_frames, json_object *object);

/* -ENODATA, and why, if there is nothing to fold by that weight. The tree may be NULL. */
int stacks_check_folded(const struct stack_tree *tree, bool by_energy, struct error *err);

/* A line for each stack, as flamegraph.pl and speedscope read them. */
int stacks_write_folded(const struct stack_tree *tree, bool by_energy, FILE *out);

/* A section with a flame graph for each weight. Nothing for NULL. */
void stacks_write_html(const struct stack_tree *tree, FILE *out);
