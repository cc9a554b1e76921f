#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "convert.h"
#include "format/perun/wire.h"

#define MOST_OBJECTS 10000000
#define MOST_VALUES (UINT64_C(1) << 28) /* of one array */
/* Links can lead to one group again and again, and a small file can claim a huge array. */
#define LEAST_OBJECT_BYTES 16
#define MOST_VALUES_PER_BYTE 16
#define FREE_VALUES (UINT64_C(1) << 24)

/* What may still be read. */
struct allowance {
    uint64_t objects, values;
    struct error *refusal;
};

/* How many steps below the root these groups lie: /APP/nodes/RUN/nodes/ROUND. */
enum {
    APP_DEPTH = 1,
    RUN_DEPTH = 3,
    ROUND_DEPTH = 5
};

struct place {
    struct perun_tree *tree;
    struct perun_item *item;
    const char *only_run;
    bool in_outline;
    int depth;
    struct allowance *left;
};

static void refuse(const struct place *place, const char *limit)
{
    place->tree->failure = error_set(place->left->refusal, -EFBIG, "it is too large: %s", limit);
}

static enum perun_type classify(hid_t type)
{
    bool is_wide = H5Tget_size(type) > 4;
    switch (H5Tget_class(type)) {
    case H5T_STRING:
        return PERUN_TEXT;
    case H5T_ENUM:
        return H5Tget_nmembers(type) == 2 && H5Tget_size(type) == 1 ? PERUN_BOOL : PERUN_TYPES;
    case H5T_FLOAT:
        return is_wide ? PERUN_FLOAT64 : PERUN_FLOAT32;
    case H5T_INTEGER:
        if (H5Tget_sign(type) == H5T_SGN_NONE)
            return is_wide ? PERUN_UINT64 : PERUN_UINT32;
        return is_wide ? PERUN_INT64 : PERUN_INT32;
    default:
        return PERUN_TYPES;
    }
}

static bool read_text(const struct place *place, hid_t attribute, hid_t type, const char *name)
{
    char *text = NULL;
    bool is_variable = H5Tis_variable_str(type) > 0;
    if (!is_variable && !(text = calloc(1, H5Tget_size(type) + 1)))
        return false;
    bool read = H5Aread(attribute, type, is_variable ? (void *)&text : text) >= 0;
    if (read)
        perun_set_text(place->tree, place->item, name, text ? text : "");
    free(text);
    return read;
}

static struct perun_item *read_array(const struct place *place, hid_t object, const char *name,
                                     enum perun_type type, hid_t space)
{
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count < 0 || (uint64_t)count > MOST_VALUES)
        refuse(place, "an array has more values than the limit of 268 million");
    else if ((uint64_t)count > place->left->values)
        refuse(place,
               "it unpacks to more values than the limit of 16 million and 16 for each byte");
    if (place->tree->failure)
        return NULL;
    place->left->values -= (uint64_t)count;
    union perun_value *values = calloc((size_t)count + 1, sizeof *values);
    bool is_dataset = H5Iget_type(object) == H5I_DATASET;
    struct perun_item *item = NULL;
    if (values &&
        (is_dataset ? H5Dread(object, wide_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, values)
                    : H5Aread(object, wide_type(type), values)) >= 0) {
        item = perun_add_dataset(place->tree, place->item, name, type,
                                 perun_store(place->tree, values, (size_t)count));
        item->role = is_dataset ? PERUN_DATASET : PERUN_ATTRIBUTE;
    }
    free(values);
    return item;
}

static bool read_scalar(const struct place *place, hid_t attribute, hid_t stored, const char *name)
{
    enum perun_type type = classify(stored);
    union perun_value value = {0};
    uint8_t truth = 0;
    if (type == PERUN_TEXT)
        return read_text(place, attribute, stored, name);
    if ((type == PERUN_BOOL ? H5Aread(attribute, stored, &truth)
                            : H5Aread(attribute, wide_type(type), &value)) < 0)
        return false;
    value.whole |= truth;
    perun_set_value(place->tree, place->item, name, type, value);
    return true;
}

static bool is_list_of_numbers(enum perun_type type, hid_t space)
{
    return type > PERUN_BOOL && type < PERUN_TYPES && H5Sget_simple_extent_ndims(space) == 1;
}

static herr_t on_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    hid_t attribute = H5Aopen(owner, name, H5P_DEFAULT);
    if (attribute < 0)
        return -1;
    hid_t stored = H5Aget_type(attribute), space = H5Aget_space(attribute);
    enum perun_type type = classify(stored);
    bool read = true;
    if (type < PERUN_TYPES && H5Sget_simple_extent_type(space) == H5S_SCALAR)
        read = read_scalar(context, attribute, stored, name);
    else if (is_list_of_numbers(type, space))
        read = read_array(context, attribute, name, type, space) != NULL;
    H5Sclose(space);
    H5Tclose(stored);
    H5Aclose(attribute);
    return read ? 0 : -1;
}

static bool read_attributes(hid_t object, struct place *place)
{
    return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, on_attribute, place) >= 0;
}

static bool read_dataset(struct place place, hid_t dataset, const char *name)
{
    hid_t stored = H5Dget_type(dataset), space = H5Dget_space(dataset);
    enum perun_type type = classify(stored);
    bool read = !is_list_of_numbers(type, space) ||
                ((place.item = read_array(&place, dataset, name, type, space)) &&
                 read_attributes(dataset, &place));
    H5Sclose(space);
    H5Tclose(stored);
    return read;
}

static herr_t on_link(hid_t group, const char *name, const H5L_info_t *info, void *context);

static bool read_group(struct place place, hid_t group, const char *name)
{
    place.item = perun_add(place.tree, place.item, PERUN_GROUP, name);
    place.depth++;
    if (!read_attributes(group, &place))
        return false;
    /* Early releases have other levels, and one run to a file. */
    if (place.depth == APP_DEPTH && !perun_text(place.item, "creation_dt", NULL))
        place.only_run = NULL;
    if (place.depth == RUN_DEPTH)
        place.in_outline = place.only_run && strcmp(name, place.only_run) != 0;
    if (place.in_outline && place.depth == ROUND_DEPTH + 1 && strcmp(name, "metrics") != 0)
        return true;
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, on_link, &place) >= 0;
}

static herr_t on_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const struct place *place = context;
    if (place->depth + 2 > PERUN_MOST_DEPTH)
        refuse(place, "its groups lie deeper than the limit of 23, or in a circle");
    else if (!place->left->objects--)
        refuse(place, "it has more groups and arrays than the limit of 10 million, or of one for "
                      "each 16 bytes");
    if (place->tree->failure)
        return -1;
    /* Other kinds lead to other files. */
    if (info->type != H5L_TYPE_HARD)
        return 0;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        return -1;
    H5I_type_t kind = H5Iget_type(object);
    bool read = kind == H5I_GROUP ? read_group(*place, object, name)
                                  : kind != H5I_DATASET || read_dataset(*place, object, name);
    H5Oclose(object);
    return read ? 0 : -1;
}

bool convert_from_file(hid_t file, const char *only_run, struct perun_tree *tree,
                       struct perun_item *root, struct error *refusal)
{
    hsize_t bytes = 0;
    H5Fget_filesize(file, &bytes);
    uint64_t objects = bytes / LEAST_OBJECT_BYTES;
    struct allowance left = {objects < MOST_OBJECTS ? objects : MOST_OBJECTS,
                             FREE_VALUES + MOST_VALUES_PER_BYTE * bytes, refusal};
    struct place place = {tree, root, only_run, .left = &left};
    return H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, on_link, &place) >= 0;
}
