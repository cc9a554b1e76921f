#include "report/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/text.h"

#define MOST_ROWS 10
#define MOST_IN_JSON 50
#define LEAST_PART 0.005
#define FEW_SAMPLES 100

int stacks_parse_weight(const char *text, bool *by_energy, struct error *err)
{
    *by_energy = strcmp(text, "energy") == 0;
    if (*by_energy || strcmp(text, "time") == 0)
        return 0;
    return error_set(err, -EINVAL, "the weight must be time or energy, not \"%.60s\"", text);
}

static double seconds_of(struct stack_weight weight)
{
    return (double)weight.cpu_us / 1e6;
}

static double joules_of(const struct stack_facts *facts, struct stack_weight weight)
{
    return energy_joules((struct energy){weight.uj, facts->basis});
}

/* The period was rounded down from this. */
static double rate_hz(const struct stack_facts *facts)
{
    uint64_t rate = facts->period_us ? 1000000 / facts->period_us : 0;
    return rate ? (double)rate : NAN;
}

static void add_percent(struct table *table, uint64_t part, uint64_t whole)
{
    if (part)
        table_add(table, "%.1f%%", 100 * (double)part / (double)whole);
    else
        table_add(table, "-");
}

static void print_table(const struct stack_summary *summary, enum markup markup, FILE *out)
{
    struct stack_weight whole = summary->whole;
    struct table table =
        table_start((const char *[]){"Function", "CPU time", "Own", "With calls",
                                     summary->facts.basis ? "Energy" : NULL, "Own", NULL});
    char text[UNITS_TEXT];
    for (const struct stack_row *row = summary->functions;
         row < summary->functions + summary->count; row++) {
        table_add(&table, "%s", row->name);
        table_add(&table, "%s", units_duration(text, row->own.cpu_us ? seconds_of(row->own) : NAN));
        add_percent(&table, row->own.cpu_us, whole.cpu_us);
        add_percent(&table, row->total.cpu_us, whole.cpu_us);
        if (!summary->facts.basis)
            continue;
        table_add(&table, "%s%s", text_mark((struct energy){0, summary->facts.basis}),
                  units_energy(text, joules_of(&summary->facts, row->own)));
        add_percent(&table, row->own.uj, whole.uj);
    }
    markup_table(markup, &table, 1, out);
}

static bool shows(const struct stack_summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->count; i++) {
        if (strcmp(summary->functions[i].name, name) == 0)
            return true;
    }
    return false;
}

static void print_notes(const struct stack_summary *summary, enum markup markup, FILE *out)
{
    const struct stack_facts *facts = &summary->facts;
    struct stack_weight whole = summary->whole;
    char time[UNITS_TEXT], energy[UNITS_TEXT], shared[160] = "", lost[96] = "", unsampled[160] = "";
    if (facts->basis)
        snprintf(shared, sizeof shared, " They share %s%s by what ran while it was used.",
                 text_mark((struct energy){0, facts->basis}),
                 units_energy(energy, joules_of(&summary->facts, whole)));
    if (facts->lost)
        snprintf(lost, sizeof lost, " %" PRIu64 " records were lost.", facts->lost);
    if (shows(summary, STACK_UNSAMPLED))
        snprintf(unsampled, sizeof unsampled,
                 " " STACK_UNSAMPLED " is what the samples missed, such as %sbrief processes.",
                 facts->misses_kernel ? "the kernel and " : "");
    markup_note(
        markup, out,
        "From %" PRIu64 " sample%s of stacks at %.0f Hz in %s of CPU time%s%s.%s%s%s%s%s%s",
        facts->samples, facts->samples == 1 ? "" : "s", rate_hz(facts),
        units_duration(time, seconds_of(whole)), facts->incomplete ? " (not the whole run)" : "",
        facts->samples < FEW_SAMPLES ? ", too few to rely on" : "", shared,
        shows(summary, STACK_GPU) ? " The GPUs' energy is given to no function." : "",
        shows(summary, STACK_OFF_CPU) ? " " STACK_OFF_CPU
                                        " is while nothing of the job ran on a CPU."
                                      : "",
        shows(summary, STACK_HIDDEN) ? " " STACK_HIDDEN " is processes not known to be the owner's."
                                     : "",
        unsampled, lost);
}

void stacks_print_summary(struct stack_summary summary, enum markup markup, FILE *out)
{
    size_t shown = 0;
    while (shown < summary.count && shown < MOST_ROWS &&
           (!shown || stack_weight_part(summary.functions[shown].own, summary.whole) >= LEAST_PART))
        shown++;
    summary.count = shown;
    markup_break(markup, out);
    if (shown)
        print_table(&summary, markup, out);
    print_notes(&summary, markup, out);
}

void stacks_print(const struct stack_tree *tree, enum markup markup, FILE *out)
{
    struct stack_row *rows;
    size_t count;
    if (!tree)
        return;
    if (stack_tree_functions(tree, &rows, &count) == 0)
        stacks_print_summary(
            (struct stack_summary){tree->facts, stack_tree_total(tree), rows, count}, markup, out);
    else
        markup_note(markup, out, "The stacks are left out, for want of memory.");
    free(rows);
}

static json_object *add_row(json_object *array, const struct stack_tree *tree,
                            const struct stack_row *row)
{
    json_object *object = json_add_object(array);
    json_put_text(object, "name", row->name);
    json_put_number(object, "cpu_s", seconds_of(row->own));
    json_put_number(object, "energy_j", joules_of(&tree->facts, row->own));
    json_put_number(object, "total_cpu_s", seconds_of(row->total));
    json_put_number(object, "total_energy_j", joules_of(&tree->facts, row->total));
    return object;
}

bool stacks_put_json(const struct stack_tree *tree, json_object *object)
{
    const struct stack_facts *facts = &tree->facts;
    struct stack_weight whole = stack_tree_total(tree);
    json_put_whole(object, "hosts", (double)facts->hosts);
    json_put_whole(object, "samples", (double)facts->samples);
    json_put_whole(object, "lost", (double)facts->lost);
    json_put_whole(object, "rate_hz", rate_hz(facts));
    json_put_bool(object, "sees_kernel", facts->hosts && !facts->misses_kernel);
    json_put_bool(object, "complete", !facts->incomplete);
    json_put_number(object, "cpu_s", facts->hosts ? seconds_of(whole) : NAN);
    json_put_number(object, "energy_j", joules_of(&tree->facts, whole));
    json_put_text(object, "basis", basis_names[facts->basis]);
    json_object *functions = json_put_array(object, "functions");
    struct stack_row *rows;
    size_t count;
    int rc = stack_tree_functions(tree, &rows, &count);
    for (size_t i = 0; i < count && i < MOST_IN_JSON; i++)
        add_row(functions, tree, &rows[i]);
    free(rows);
    return rc == 0;
}

bool stacks_put_frames(const struct stack_tree *tree, size_t most_frames, json_object *object)
{
    json_object *frames = json_put_array(object, "frames");
    struct stack_tree *pruned = stack_tree_prune(tree, most_frames, SIZE_MAX);
    struct stack_row *rows = NULL;
    size_t count = 0;
    int rc = pruned ? stack_tree_rows(pruned, &rows, &count) : -ENOMEM;
    for (const struct stack_row *row = rows; count--; row++) {
        json_object *frame = add_row(frames, tree, row);
        json_put_whole(frame, "parent", row->parent_row ? (double)(row->parent_row - 1) : NAN);
        json_put_whole(frame, "depth", row->depth);
    }
    free(rows);
    stack_tree_destroy(pruned);
    return rc == 0;
}

int stacks_check_folded(const struct stack_tree *tree, bool by_energy, struct error *err)
{
    if (!tree || !tree->facts.hosts)
        return error_set(err, -ENODATA,
                         "no stacks were sampled; JOBWATT_PROFILE=stacks asks for them");
    if (by_energy && !tree->facts.basis)
        return error_set(err, -ENODATA,
                         "no energy was measured, so the stacks can be weighted by time only");
    return 0;
}

int stacks_write_folded(const struct stack_tree *tree, bool by_energy, FILE *out)
{
    const char *path[STACK_MOST_DEPTH];
    struct stack_row *rows;
    size_t count;
    int rc = stack_tree_rows(tree, &rows, &count);
    for (const struct stack_row *row = rows; count--; row++) {
        uint64_t weight = by_energy ? row->own.uj : row->own.cpu_us;
        path[row->depth] = row->name;
        for (uint32_t i = 0; weight && i < row->depth; i++)
            fprintf(out, "%s;",
                    path[i]); // NOLINT(clang-analyzer-core.CallAndMessage): parents come first
        if (weight)
            fprintf(out, "%s %" PRIu64 "\n", row->name, weight);
    }
    free(rows);
    return rc;
}
