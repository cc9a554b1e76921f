#include "client/job_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "client/link.h"
#include "format/json_value.h"
#include "report/stacks.h"

#define MOST_FUNCTIONS 50

static int ask(struct client *client, const char *id, json_object *job, double frames,
               json_object **reply)
{
    struct query query = {""};
    snprintf(query.path, sizeof query.path, "/jobs/%s/stacks", id);
    query_add_number(&query, "attempt", value_number(job, "attempt"));
    query_add_number(&query, "frames", frames);
    query_add_option(&query, "node", client, OPT_NODES);
    return link_ask(client, &query, NULL, reply);
}

int job_ask_stacks(struct client *client, const char *id, json_object *job)
{
    json_object *reply = NULL;
    int rc = ask(client, id, job, 0, &reply);
    json_put(job, "stacks",
             rc == 0 && value_number(reply, "hosts") > 0 ? json_object_get(reply) : NULL);
    json_object_put(reply);
    return rc == -EIO ? 0 : rc; /* an older server has no such route */
}

static uint64_t scaled(json_object *object, const char *key, double scale)
{
    double value = value_number(object, key) * scale;
    return value > 0 && value < 1e19 ? (uint64_t)(value + 0.5) : 0;
}

static struct stack_weight weight_of(json_object *object)
{
    return (struct stack_weight){scaled(object, "cpu_s", 1e6), scaled(object, "energy_j", 1e6)};
}

static struct stack_facts facts_of(json_object *stacks)
{
    uint64_t rate_hz = scaled(stacks, "rate_hz", 1);
    struct stack_facts facts = {scaled(stacks, "hosts", 1),
                                scaled(stacks, "samples", 1),
                                scaled(stacks, "lost", 1),
                                1000000 / (rate_hz ? rate_hz : 1),
                                .misses_kernel = !value_is_true(stacks, "sees_kernel"),
                                .incomplete = !value_is_true(stacks, "complete")};
    for (enum basis basis = BASIS_COUNTER; basis <= BASIS_MODELLED; basis++)
        facts.basis =
            strcmp(value_text(stacks, "basis"), basis_names[basis]) == 0 ? basis : facts.basis;
    return facts;
}

void job_print_stacks(json_object *job)
{
    json_object *stacks = value_at(job, "stacks");
    struct stack_row rows[MOST_FUNCTIONS];
    if (!stacks)
        return;
    struct stack_summary summary = {facts_of(stacks), weight_of(stacks), rows};
    while (summary.count < MOST_FUNCTIONS && summary.count < value_count(stacks, "functions")) {
        json_object *function = value_item(stacks, "functions", summary.count);
        rows[summary.count++] = (struct stack_row){value_text(function, "name"),
                                                   weight_of(function),
                                                   {scaled(function, "total_cpu_s", 1e6)}};
    }
    stacks_print_summary(summary, MARKUP_TEXT, stdout);
    for (size_t i = 0; i < value_count(stacks, "problems"); i++)
        markup_note(MARKUP_TEXT, stdout, "%s", value_text(value_item(stacks, "problems", i), ""));
    double nodes = (double)value_count(job, "hosts");
    if ((double)summary.facts.hosts < nodes)
        markup_note(MARKUP_TEXT, stdout, "They are from %.0f of the job's %.0f nodes.",
                    (double)summary.facts.hosts, nodes);
}

static struct stack_tree *make_tree(json_object *stacks)
{
    size_t count = value_count(stacks, "frames");
    uint32_t *frames = calloc(count + 1, sizeof *frames);
    struct stack_tree *tree = frames ? stack_tree_create() : NULL;
    for (size_t i = 0; tree && i < count; i++) {
        json_object *frame = value_item(stacks, "frames", i);
        double parent = value_number(frame, "parent");
        frames[i] = stack_tree_add(
            tree, parent >= 0 && parent < (double)i ? frames[(size_t)parent] : STACK_ROOT,
            value_text(frame, "name"), weight_of(frame));
    }
    if (tree)
        tree->facts = facts_of(stacks);
    free(frames);
    return tree;
}

int job_fold_stacks(struct client *client, const char *id, json_object *job)
{
    json_object *reply = NULL;
    struct stack_tree *tree = NULL;
    bool by_energy;
    int rc = stacks_parse_weight(client_text(client, OPT_WEIGHT), &by_energy, &client->err);
    if (rc == 0)
        rc = ask(client, id, job, STACKS_MOST_IN_ANSWER, &reply);
    if (rc == 0)
        rc = (tree = make_tree(reply)) ? stacks_check_folded(tree, by_energy, &client->err)
                                       : error_no_memory(&client->err);
    if (tree && !tree->facts.hosts && value_count(reply, "problems"))
        error_format(&client->err, "no stacks were sampled on %s",
                     value_text(value_item(reply, "problems", 0), ""));
    if (rc == 0 && stacks_write_folded(tree, by_energy, stdout) < 0)
        rc = error_no_memory(&client->err);
    stack_tree_destroy(tree);
    json_object_put(reply);
    return rc;
}
