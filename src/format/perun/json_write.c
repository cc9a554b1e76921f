/* Each node is made by json-c and printed in turn, so that no more than one is in memory. */
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "format/perun/formats.h"

const char *const perun_descriptor_keys[PERUN_DESCRIPTOR_KEYS][2] = {
    {"unit", "unit"},     {"mag", "mag"},       {"dtype", "dtype"},
    {"valid_min", "min"}, {"valid_max", "max"}, {"fill", "fill"}};
const char *const perun_raw_keys[PERUN_RAW_KEYS][2] = {
    {"timesteps", "t_md"}, {"values", "v_md"}, {"alt_values", "alt_v_md"}};
const char *const perun_figure_keys[PERUN_FIGURE_KEYS] = {"value", "sum", "mean",
                                                          "std",   "max", "min"};

static json_object *number_json(enum perun_type type, union perun_value value)
{
    char text[PERUN_NUMBER_BYTES];
    if (perun_is_real(type))
        return json_object_new_double_s(value.real, perun_spell_real(text, value.real, false));
    return type == PERUN_BOOL      ? json_object_new_boolean(value.whole != 0)
           : perun_is_signed(type) ? json_object_new_int64((int64_t)value.whole)
                                   : json_object_new_uint64(value.whole);
}

static json_object *item_json(struct perun_tree *tree, const struct perun_item *item)
{
    if (!item)
        return NULL;
    if (item->type == PERUN_TEXT)
        return json_object_new_string(item->text);
    if (!item->is_array)
        return number_json(item->type, item->value);
    json_object *array = json_object_new_array();
    union perun_value *values = perun_fetch(tree, item);
    for (size_t i = 0; values && i < item->array.count; i++)
        json_object_array_add(array, number_json(item->type, values[i]));
    free(values);
    return array;
}

static void put_attribute(struct perun_tree *tree, json_object *object, const char *key,
                          const struct perun_item *item, const char *name)
{
    json_object_object_add(object, key, item_json(tree, perun_find(item, PERUN_ATTRIBUTE, name)));
}

static json_object *descriptor_json(struct perun_tree *tree, const struct perun_item *item)
{
    json_object *object = item ? json_object_new_object() : NULL;
    for (size_t i = 0; item && i < PERUN_DESCRIPTOR_KEYS; i++)
        put_attribute(tree, object, perun_descriptor_keys[i][1], item, perun_descriptor_keys[i][0]);
    return object;
}

static json_object *metric_json(struct perun_tree *tree, const struct perun_item *metric)
{
    if (!metric)
        return NULL;
    json_object *object = json_object_new_object();
    bool is_single = perun_find(metric, PERUN_ATTRIBUTE, "value");
    put_attribute(tree, object, "type", metric, "type");
    if (is_single)
        put_attribute(tree, object, "value", metric, "value");
    json_object_object_add(object, "metric_md", descriptor_json(tree, metric));
    if (is_single)
        put_attribute(tree, object, "agg", metric, "agg_type");
    for (size_t i = 1; !is_single && i < PERUN_FIGURE_KEYS; i++)
        put_attribute(tree, object, perun_figure_keys[i], metric, perun_figure_keys[i]);
    return object;
}

/* Releases the value. An object that is left open takes more members. */
static void print(json_object *value, bool left_open, FILE *out)
{
    size_t length;
    const char *text =
        json_object_to_json_string_length(value, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    if (text)
        fwrite(text, length - left_open, 1, out);
    json_object_put(value);
}

static void print_key(const char *key, bool is_first, FILE *out)
{
    fputs(is_first ? "" : ",", out);
    print(json_object_new_string(key), false, out);
    fputc(':', out);
}

static void print_array(struct perun_tree *tree, const struct perun_item *item, FILE *out)
{
    char text[PERUN_NUMBER_BYTES];
    union perun_value *values = item ? perun_fetch(tree, item) : NULL;
    fputs(values ? "[" : "null", out);
    for (size_t i = 0; values && i < item->array.count; i++) {
        fputs_unlocked(i ? "," : "", out);
        fputs_unlocked(perun_spell(text, item->type, values[i], false), out);
    }
    fputs(values ? "]" : "", out);
    free(values);
}

static void print_raw_data(struct perun_tree *tree, const struct perun_item *raw, FILE *out)
{
    static const struct {
        size_t dataset, part;
    } order[] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {2, 0}, {2, 1}};
    fputs(",\"raw_data\":{", out);
    for (size_t i = 0; i < 2 * PERUN_RAW_KEYS; i++) {
        const char *const *keys = perun_raw_keys[order[i].dataset];
        const struct perun_item *dataset = perun_find(raw, PERUN_DATASET, keys[0]);
        print_key(keys[order[i].part], i == 0, out);
        if (order[i].part)
            print(descriptor_json(tree, dataset), false, out);
        else
            print_array(tree, dataset, out);
    }
    fputc('}', out);
}

static void print_region(struct perun_tree *tree, const struct perun_item *region, FILE *out)
{
    fputs("{\"id\":", out);
    print(json_object_new_string(perun_text(region, "id", region->name)), false, out);
    fputs(",\"raw_data\":{", out);
    const struct perun_item *raw = perun_group(region, "raw_data");
    PERUN_EACH (rank, raw, PERUN_DATASET) {
        print_key(rank->name, rank == perun_first(raw, PERUN_DATASET), out);
        print_array(tree, rank, out);
    }
    fputs("},\"runs_per_rank\":", out);
    print(metric_json(tree, perun_group(region, "N_RUNS")), false, out);
    json_object *metrics = json_object_new_array();
    PERUN_EACH (metric, perun_region_metrics(region), PERUN_GROUP) {
        if (perun_text(metric, "type", NULL) && strcmp(metric->name, "N_RUNS") != 0)
            json_object_array_add(metrics, metric_json(tree, metric));
    }
    fputs(",\"metrics\":", out);
    print(metrics, false, out);
    fputc('}', out);
}

static void print_regions(struct perun_tree *tree, const struct perun_item *regions, FILE *out)
{
    const struct perun_item *first = perun_first(regions, PERUN_GROUP);
    fputs(first ? ",\"regions\":{" : ",\"regions\":null", out);
    PERUN_EACH (region, regions, PERUN_GROUP) {
        print_key(perun_text(region, "id", region->name), region == first, out);
        print_region(tree, region, out);
    }
    fputs(first ? "}" : "", out);
}

static json_object *head_json(struct perun_tree *tree, const struct perun_item *node)
{
    json_object *head = json_object_new_object(), *metadata = json_object_new_object(),
                *metrics = json_object_new_object();
    PERUN_EACH (attribute, node, PERUN_ATTRIBUTE) {
        if (strcmp(attribute->name, "type") != 0 && strcmp(attribute->name, "device_type") != 0)
            json_object_object_add(metadata, attribute->name, item_json(tree, attribute));
    }
    PERUN_EACH (metric, perun_group(node, "metrics"), PERUN_GROUP)
        json_object_object_add(metrics, perun_text(metric, "type", metric->name),
                               metric_json(tree, metric));
    json_object_object_add(head, "id", json_object_new_string(node->name));
    put_attribute(tree, head, "type", node, "type");
    json_object_object_add(head, "metadata", metadata);
    json_object_object_add(head, "metrics", metrics);
    return head;
}

/* NOLINTNEXTLINE(misc-no-recursion): the readers limit a tree's depth */
void perun_json_write(struct perun_tree *tree, const struct perun_item *node, FILE *out)
{
    print(head_json(tree, node), true, out);
    print_regions(tree, perun_group(node, "regions"), out);
    fputs(",\"deviceType\":", out);
    print(item_json(tree, perun_find(node, PERUN_ATTRIBUTE, "device_type")), false, out);
    /* perun puts the children's object in an array, and scripts expect that. */
    fputs(",\"processed\":true,\"nodes\":[{", out);
    bool is_first = true;
    PERUN_EACH_NODE (child, node) {
        print_key(child->name, is_first, out);
        perun_json_write(tree, child, out);
        is_first = false;
    }
    fputs("}]", out);
    if (perun_group(node, "raw_data"))
        print_raw_data(tree, perun_group(node, "raw_data"), out);
    fputc('}', out);
}
