#include <stdlib.h>

#include "convert.h"

struct writer {
    struct perun_tree *tree;
    hid_t types[PERUN_TYPES]; /* in the file */
    hid_t scalar, link_names;
};

static hid_t open_space(const struct perun_item *item)
{
    return H5Screate_simple(1, &(hsize_t){item->array.count}, NULL);
}

static bool write_attribute(const struct writer *writer, hid_t owner, const struct perun_item *item)
{
    if (H5Aexists(owner, item->name) > 0 && H5Adelete(owner, item->name) < 0)
        return false;
    hid_t type = writer->types[item->type];
    hid_t space = item->is_array ? open_space(item) : writer->scalar;
    hid_t attribute = H5Acreate2(owner, item->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    union perun_value *values = item->is_array ? perun_fetch(writer->tree, item) : NULL;
    herr_t status;
    if (item->type == PERUN_TEXT)
        status = H5Awrite(attribute, type, (const void *)&item->text);
    else if (item->type == PERUN_BOOL)
        status = H5Awrite(attribute, type, &(uint8_t){item->value.whole != 0});
    else
        status = H5Awrite(attribute, wide_type(item->type), item->is_array ? values : &item->value);
    free(values);
    if (item->is_array)
        H5Sclose(space);
    return H5Aclose(attribute) >= 0 && status >= 0;
}

static hid_t create_dataset(const struct writer *writer, hid_t group, const struct perun_item *item)
{
    union perun_value *values = perun_fetch(writer->tree, item);
    hid_t space = open_space(item);
    hid_t dataset = H5Dcreate2(group, item->name, writer->types[item->type], space,
                               writer->link_names, H5P_DEFAULT, H5P_DEFAULT);
    bool written = values && H5Dwrite(dataset, wide_type(item->type), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                      values) >= 0;
    free(values);
    H5Sclose(space);
    return written ? dataset : -1;
}

static hid_t open_group(const struct writer *writer, hid_t parent, const char *name)
{
    return H5Lexists(parent, name, H5P_DEFAULT) > 0
               ? H5Gopen2(parent, name, H5P_DEFAULT)
               : H5Gcreate2(parent, name, writer->link_names, H5P_DEFAULT, H5P_DEFAULT);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than PERUN_MOST_DEPTH */
static bool write_children(const struct writer *writer, hid_t owner, const struct perun_item *item)
{
    for (const struct perun_item *child = item->first; child; child = child->next) {
        if (child->role == PERUN_ATTRIBUTE) {
            if (!write_attribute(writer, owner, child))
                return false;
            continue;
        }
        hid_t object = child->role == PERUN_GROUP ? open_group(writer, owner, child->name)
                                                  : create_dataset(writer, owner, child);
        if (object < 0 || !write_children(writer, object, child) || H5Oclose(object) < 0)
            return false;
    }
    return true;
}

/* As h5py stores a str. */
static hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* As h5py stores a bool. */
static hid_t bool_type(void)
{
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

bool convert_to_file(hid_t file, struct perun_tree *tree, const struct perun_item *root)
{
    struct writer writer = {tree,
                            {text_type(), bool_type(), H5T_STD_I32LE, H5T_STD_I64LE, H5T_STD_U32LE,
                             H5T_STD_U64LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE},
                            H5Screate(H5S_SCALAR),
                            H5Pcreate(H5P_LINK_CREATE)};
    H5Pset_char_encoding(writer.link_names, H5T_CSET_UTF8);
    return write_children(&writer, file, root);
}
