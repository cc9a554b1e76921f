#include "client/job_hdf5.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/json_value.h"
#include "format/perun/hdf5.h"

static const struct quantity {
    const char *of, *name, *list;
} quantities[] = {
    {"power", "power_w", "values"},
    {"util", "util_pct", "values"},
    {"memory", "memory_bytes", "peaks"},
    {"temperature", "temperature_c", "peaks"},
};

/* Attributes are named as in the JSON; what is null there is left out. */
static void describe(struct perun_tree *tree, struct perun_item *group, json_object *object)
{
    if (!json_object_is_type(object, json_type_object))
        return;
    json_object_object_foreach(object, key, value)
    {
        json_object *total = strcmp(key, "energy_j") == 0 ? value_at(value, "total") : NULL;
        double number = value_number(total ? total : value, "");
        if (json_object_is_type(value, json_type_string))
            perun_set_text(tree, group, key, json_object_get_string(value));
        else if (json_object_is_type(value, json_type_boolean))
            perun_set_value(tree, group, key, PERUN_BOOL,
                            (union perun_value){json_object_get_boolean(value)});
        else if (!isnan(number))
            perun_set_value(tree, group, key, PERUN_FLOAT64, (union perun_value){.real = number});
    }
}

/* To HDF5, a slash or a lone dot would be a path. */
static struct perun_item *group_named(struct perun_tree *tree, struct perun_item *parent,
                                      const char *name)
{
    char plain[300];
    snprintf(plain, sizeof plain, "%s%s", name[0] && name[0] != '.' ? "" : "_", name);
    for (char *slash = plain; (slash = strchr(slash, '/'));)
        *slash = '_';
    struct perun_item *group = perun_group(parent, plain);
    return group ? group : perun_add(tree, parent, PERUN_GROUP, plain);
}

static void add_curve(struct perun_tree *tree, struct perun_item *hosts, json_object *curve,
                      union perun_value *values, size_t count)
{
    const struct quantity *quantity = quantities, *end = quantities + ARRAY_LENGTH(quantities);
    while (quantity < end && strcmp(quantity->of, value_text(curve, "of")) != 0)
        quantity++;
    if (quantity == end)
        return;
    struct perun_item *group = group_named(tree, hosts, value_text(curve, "host"));
    if (value_text(curve, "device")[0])
        group = group_named(tree, group, value_text(curve, "device"));
    for (size_t i = 0; i < count; i++)
        values[i].real = value_number(value_item(curve, quantity->list, i), "");
    perun_add_dataset(tree, group, quantity->name, PERUN_FLOAT64, perun_store(tree, values, count));
}

static void build(struct perun_tree *tree, struct perun_item *root, json_object *job,
                  json_object *curves, union perun_value *values, size_t count)
{
    double step_s = value_number(curves, "step_s");
    describe(tree, root, job);
    perun_set_value(tree, root, "step_s", PERUN_FLOAT64, (union perun_value){.real = step_s});
    for (size_t i = 0; i < count; i++)
        values[i].real = value_number(curves, "start_s") + (double)i * step_s;
    perun_add_dataset(tree, root, "time_s", PERUN_FLOAT64, perun_store(tree, values, count));
    struct perun_item *hosts = group_named(tree, root, "hosts");
    for (size_t i = 0; i < value_count(job, "hosts"); i++) {
        json_object *host = value_item(job, "hosts", i);
        struct perun_item *group = group_named(tree, hosts, value_text(host, "name"));
        describe(tree, group, host);
        for (size_t k = 0; k < value_count(host, "gpus"); k++) {
            json_object *gpu = value_item(host, "gpus", k);
            describe(tree, group_named(tree, group, value_text(gpu, "name")), gpu);
        }
    }
    for (size_t i = 0; i < value_count(curves, "curves"); i++)
        add_curve(tree, hosts, value_item(curves, "curves", i), values, count);
}

int job_write_hdf5(struct client *client, json_object *job, json_object *curves)
{
    size_t count = value_count(value_item(curves, "curves", 0), "values");
    if (!count)
        return error_set(&client->err, -ENODATA,
                         "job %s has no curves: no agent has sent any, or they are no longer kept",
                         value_text(job, "id"));
    union perun_value *values = calloc(count, sizeof *values);
    if (!values)
        return error_no_memory(&client->err);
    struct perun_tree tree;
    perun_tree_init(&tree, NULL);
    struct perun_item *root = perun_add(&tree, NULL, PERUN_GROUP, "/");
    build(&tree, root, job, curves, values, count);
    int rc = perun_hdf5_pour(&tree, root, client_text(client, OPT_OUTPUT), &client->err);
    perun_tree_clear(&tree);
    free(values);
    return rc;
}
