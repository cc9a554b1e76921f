#include "stacks/unwind.h"

#include <string.h>

#define MOST_CALLS 256
#define BIT(number) (UINT64_C(1) << (number))

struct walk {
    struct binaries *binaries;
    struct process *process;
    const struct thread_state *thread;
    uint64_t values[REGISTER_COUNT + 1]; /* the last is the CFA */
    uint64_t known;
    bool is_exact; /* the frame was interrupted, so its address is not one to return to */
};

static bool evaluate(const struct walk *walk, struct rule rule, uint64_t *value)
{
    if ((rule.kind != RULE_SUM && rule.kind != RULE_LOAD) || !(walk->known & BIT(rule.base)))
        return false;
    *value = walk->values[rule.base] + (uint64_t)(int64_t)rule.offset;
    if (rule.kind == RULE_SUM)
        return true;
    uint64_t at = *value - walk->thread->registers[REGISTER_SP];
    if (at >= walk->thread->stack_bytes || walk->thread->stack_bytes - at < sizeof *value)
        return false;
    memcpy(value, walk->thread->stack + at, sizeof *value);
    return true;
}

static bool is_python(const struct walk *walk, const struct site *site)
{
    return text_after(walk->binaries->tree->names.list.items[site->name], "py::");
}

/* For code without rules that we can follow. A wrong guess seldom finds an address of code. */
static void guess_rules(const struct walk *walk, struct site *site)
{
    bool is_stub = site->cfa.kind == RULE_TOO_HARD && walk->is_exact;
    site->cfa = (struct rule){RULE_SUM, REGISTER_FP, 16};
    site->saved[0] = (struct rule){RULE_LOAD, RULE_CFA, -8};
    site->saved[1] = (struct rule){RULE_LOAD, RULE_CFA, -16};
    site->saved[2] = (struct rule){RULE_SAME};
    /* On x86-64, neither the linker's stubs nor Python's first trampolines make a frame. */
    if (REGISTER_RETURN == REGISTER_PC &&
        (is_stub ||
         (is_python(walk, site) && walk->values[REGISTER_FP] != walk->values[REGISTER_SP]))) {
        site->cfa = (struct rule){RULE_SUM, REGISTER_SP, is_stub ? 8 : 16};
        site->saved[1].kind = RULE_SAME;
    }
}

static bool step_out(struct walk *walk, const struct site *site)
{
    uint64_t cfa, saved[SAVED_COUNT] = {0}, known = BIT(REGISTER_SP) | BIT(REGISTER_PC);
    if (!evaluate(walk, site->cfa, &cfa) || cfa < walk->values[REGISTER_SP] + !walk->is_exact)
        return false;
    walk->values[RULE_CFA] = cfa;
    walk->known |= BIT(RULE_CFA);
    for (int i = 0; i < SAVED_COUNT; i++) {
        struct rule rule = site->saved[i];
        bool is_known = evaluate(walk, rule, &saved[i]);
        /* In an epilogue the rule may still point to where the register was, below the stack. */
        bool is_restored = i > 0 && rule.kind == RULE_LOAD && rule.base == RULE_CFA &&
                           cfa + (uint64_t)(int64_t)rule.offset < walk->values[REGISTER_SP];
        if (!is_known &&
            (is_restored || (rule.kind == RULE_SAME && SAVED_REGISTER(i) != REGISTER_PC)))
            is_known = evaluate(walk, (struct rule){RULE_SUM, SAVED_REGISTER(i)}, &saved[i]);
        if (!is_known && i == 0)
            return false;
        known |= is_known ? BIT(SAVED_REGISTER(i)) : 0;
    }
    for (int i = 0; i < SAVED_COUNT; i++)
        walk->values[SAVED_REGISTER(i)] = saved[i];
    walk->values[REGISTER_SP] = cfa;
    walk->values[REGISTER_PC] = saved[0] & ADDRESS_MASK;
    walk->known = known;
    walk->is_exact = site->is_signal;
    return true;
}

static bool describe(const struct walk *walk, struct site *site)
{
    struct process *process = walk->process;
    struct stack_tree *tree = walk->binaries->tree;
    /* A call may be a function's last instruction. */
    uint64_t address = walk->values[REGISTER_PC] - !walk->is_exact;
    struct mapping *mapping = process_mapping_at(process, address);
    if (!mapping)
        return false;
    if (mapping->path) {
        *site = binaries_describe(walk->binaries, mapping, &process->view, address);
        return true;
    }
    uint32_t name = perf_map_name(&process->perf_map, process->pid, &process->view, address,
                                  walk->thread->time_ns, tree);
    *site =
        (struct site){.name = name == NAME_NONE ? stack_tree_name(tree, "[generated code]") : name,
                      .is_named = name != NAME_NONE};
    return true;
}

uint32_t unwind(struct binaries *binaries, struct process *process,
                const struct thread_state *thread, uint32_t top)
{
    struct walk walk = {binaries, process, thread, .known = BIT(REGISTER_COUNT) - 1,
                        .is_exact = true};
    memcpy(walk.values, thread->registers, sizeof thread->registers);
    uint32_t names[MOST_CALLS];
    size_t count = 0;
    bool is_whole = false;
    struct site site;
    for (int calls = 0; calls < MOST_CALLS && describe(&walk, &site); calls++) {
        /* Functions without names cannot be told apart, so a row of them is one frame. */
        if (site.is_named || !count || names[count - 1] != site.name)
            names[count++] = site.name;
        if ((is_whole = site.saved[0].kind == RULE_UNDEFINED))
            break;
        if (site.cfa.kind == RULE_NONE || site.cfa.kind == RULE_TOO_HARD)
            guess_rules(&walk, &site);
        if (!step_out(&walk, &site))
            break;
    }
    struct stack_tree *tree = binaries->tree;
    if (!is_whole)
        top = stack_tree_child(tree, top,
                               stack_tree_name(tree, count ? "[callers unknown]" : "[unknown]"));
    while (count)
        top = stack_tree_child(tree, top, names[--count]);
    return top;
}
