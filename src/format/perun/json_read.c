/* perun's JSON, of any release, into the tree that its HDF5 file would have had. */
#include <ctype.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "base/textfile.h"
#include "format/perun/formats.h"

#define MOST_BYTES (256U << 20)
#define MOST_LEVELS 6

struct reader {
    struct perun_tree *tree;
    const char *flaw, *flawed; /* what is wrong, and in which node */
};

/* json-c has functions for these two fields only from 0.16. */
#define EACH_MEMBER(entry, object)                                                 \
    for (struct lh_entry * (entry) = json_object_is_type(object, json_type_object) \
                                         ? json_object_get_object(object)->head    \
                                         : NULL;                                   \
         (entry); (entry) = (entry)->next)

/* NULL also where `object` is not one. */
static json_object *member(json_object *object, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return value;
}

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static bool is_number(json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static union perun_value value_of(json_object *number, enum perun_type type)
{
    if (perun_is_real(type) || !json_object_is_type(number, json_type_int))
        return perun_from_double(type, json_object_get_double(number));
    return (union perun_value){perun_is_signed(type) ? (uint64_t)json_object_get_int64(number)
                                                     : json_object_get_uint64(number)};
}

static enum perun_type type_of(json_object *descriptor)
{
    const char *name = json_object_get_string(member(descriptor, "dtype"));
    for (enum perun_type type = PERUN_INT32; name && type < PERUN_TYPES; type++) {
        if (strcmp(name, perun_type_names[type]) == 0)
            return type;
    }
    return PERUN_FLOAT64;
}

static void take(struct reader *reader, struct perun_item *item, const char *name,
                 json_object *value, enum perun_type type)
{
    if (is_number(value))
        perun_set_value(reader->tree, item, name, type, value_of(value, type));
    else if (value)
        perun_set_text(reader->tree, item, name, json_object_get_string(value));
}

static void take_descriptor(struct reader *reader, struct perun_item *item, json_object *descriptor)
{
    for (size_t i = 0; i < PERUN_DESCRIPTOR_KEYS; i++) {
        const char *const *keys = perun_descriptor_keys[i];
        take(reader, item, keys[0], member(descriptor, keys[1]),
             strcmp(keys[0], "mag") == 0 ? PERUN_FLOAT64 : type_of(descriptor));
    }
}

static void take_metric(struct reader *reader, struct perun_item *parent, json_object *metric)
{
    const char *type = json_object_get_string(member(metric, "type"));
    char name[32] = "";
    if (!type)
        return;
    for (size_t i = 0; type[i] && i + 1 < sizeof name; i++)
        name[i] = (char)toupper((unsigned char)type[i]);
    struct perun_item *item = perun_add(
        reader->tree, parent, PERUN_GROUP,
        perun_free_name(reader->tree, parent, strcmp(type, "other_memory") ? name : "OTHER_MEM"));
    json_object *descriptor = member(metric, "metric_md");
    take_descriptor(reader, item, descriptor);
    perun_set_text(reader->tree, item, "type", type);
    take(reader, item, "agg_type", member(metric, "agg"), PERUN_FLOAT64);
    for (size_t i = 0; i < PERUN_FIGURE_KEYS; i++)
        take(reader, item, perun_figure_keys[i], member(metric, perun_figure_keys[i]),
             type_of(descriptor));
}

static struct perun_item *take_array(struct reader *reader, struct perun_item *parent,
                                     const char *name, json_object *array, enum perun_type type)
{
    size_t count = length_of(array);
    union perun_value *values = calloc(count + 1, sizeof *values);
    if (!values)
        reader->tree->failure = -ENOMEM;
    for (size_t i = 0; values && i < count; i++) {
        json_object *number = json_object_array_get_idx(array, i);
        if (!is_number(number))
            reader->flaw = "has a reading that is not a number";
        values[i] = value_of(number, type);
    }
    struct perun_array stored = perun_store(reader->tree, values, count);
    free(values);
    return perun_add_dataset(reader->tree, parent, name, type, stored);
}

static void take_raw_data(struct reader *reader, struct perun_item *node, json_object *raw)
{
    struct perun_item *group = perun_add(reader->tree, node, PERUN_GROUP, "raw_data");
    for (size_t i = 0; i < PERUN_RAW_KEYS; i++) {
        json_object *array = member(raw, perun_raw_keys[i][0]);
        json_object *descriptor = member(raw, perun_raw_keys[i][1]);
        if (array)
            take_descriptor(
                reader, take_array(reader, group, perun_raw_keys[i][0], array, type_of(descriptor)),
                descriptor);
    }
}

static void take_region(struct reader *reader, struct perun_item *regions, const char *name,
                        json_object *region)
{
    struct perun_tree *tree = reader->tree;
    struct perun_item *group = perun_add_region(tree, regions, name);
    struct perun_item *metrics = perun_group(group, "metrics");
    json_object *listed = member(region, "metrics");
    for (size_t i = 0; i < length_of(listed); i++)
        take_metric(reader, metrics, json_object_array_get_idx(listed, i));
    /* Before 0.8, each metric had a key of its own. */
    EACH_MEMBER (entry, region)
        take_metric(reader, strcmp(lh_entry_k(entry), "runs_per_rank") == 0 ? group : metrics,
                    lh_entry_v(entry));
    EACH_MEMBER (entry, member(region, "raw_data"))
        take_array(reader, perun_group(group, "raw_data"),
                   perun_free_name(tree, NULL, lh_entry_k(entry)), lh_entry_v(entry),
                   PERUN_FLOAT32);
}

/* HDF5 gets what Python's str() makes of a value. */
static void take_metadata(struct reader *reader, struct perun_item *node, const char *key,
                          json_object *value)
{
    char *text = NULL;
    size_t size;
    FILE *list = length_of(value) ? open_memstream(&text, &size) : NULL;
    for (size_t i = 0; list && i < length_of(value); i++)
        fprintf(list, "%s%s", i ? ", " : "[",
                json_object_to_json_string(json_object_array_get_idx(value, i)));
    if (list) {
        fputc(']', list);
        fclose(list);
    }
    if (key[0] && strcmp(key, "type") != 0)
        perun_set_text(reader->tree, node, key,
                       text    ? text
                       : value ? json_object_get_string(value)
                               : "None");
    free(text);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LEVELS */
static struct perun_item *take_node(struct reader *reader, struct perun_item *parent,
                                    json_object *object, int depth)
{
    struct perun_tree *tree = reader->tree;
    const char *id = json_object_get_string(member(object, "id"));
    int type = json_object_get_int(member(object, "type"));
    if (!id || type < PERUN_APP || type > PERUN_SENSOR || depth == MOST_LEVELS) {
        reader->flaw = "has a node with no id or type, or nested too deeply";
        return NULL;
    }
    reader->flawed = id;
    struct perun_item *node = perun_add_node(tree, parent, (enum perun_level)type, id);
    EACH_MEMBER (entry, member(object, "metadata"))
        take_metadata(reader, node, lh_entry_k(entry), lh_entry_v(entry));
    take(reader, node, "device_type", member(object, "deviceType"), PERUN_FLOAT64);
    EACH_MEMBER (entry, member(object, "metrics"))
        take_metric(reader, perun_group(node, "metrics"), lh_entry_v(entry));
    if (member(object, "raw_data"))
        take_raw_data(reader, node, member(object, "raw_data"));
    if (type == PERUN_ROUND && depth == 2) {
        struct perun_item *regions = perun_add(tree, node, PERUN_GROUP, "regions");
        EACH_MEMBER (entry, member(object, "regions"))
            take_region(reader, regions, lh_entry_k(entry), lh_entry_v(entry));
    }
    json_object *children = member(object, "nodes");
    children = length_of(children) ? json_object_array_get_idx(children, 0) : children;
    EACH_MEMBER (entry, children) {
        if (!reader->flaw)
            take_node(reader, node, lh_entry_v(entry), depth + 1);
    }
    return node;
}

static int parse(const char *path, json_object **document, struct error *err)
{
    char *text;
    size_t length;
    int rc = textfile_read(path, MOST_BYTES, &text, &length, err);
    if (rc < 0)
        return rc;
    json_tokener *tokener = json_tokener_new();
    if (!tokener) {
        rc = error_no_memory(err);
    } else if (!(*document = json_tokener_parse_ex(tokener, text, (int)length + 1))) {
        rc = error_set(err, -EINVAL, "%s: not valid JSON at byte %zu: %s", path,
                       json_tokener_get_parse_end(tokener),
                       json_tokener_error_desc(json_tokener_get_error(tokener)));
    }
    if (tokener)
        json_tokener_free(tokener);
    free(text);
    return rc;
}

int perun_json_read(struct perun_tree *tree, const char *path, struct perun_item **root,
                    struct error *err)
{
    json_object *document = NULL;
    int rc = parse(path, &document, err);
    if (rc < 0)
        return rc;
    struct reader reader = {tree, .flawed = "its top"};
    struct perun_item *top = take_node(&reader, NULL, document, 0);
    *root = perun_add(tree, NULL, PERUN_GROUP, "/");
    if (reader.flaw || !top)
        rc = error_set(err, -EINVAL, "%s is not as perun writes JSON: %.80s %s", path,
                       reader.flawed, reader.flaw);
    else
        perun_adopt(tree, *root, top);
    json_object_put(document);
    if (rc == 0 && tree->failure)
        rc = error_set(err, tree->failure, "cannot read %s: %s", path, strerror(-tree->failure));
    return rc;
}
