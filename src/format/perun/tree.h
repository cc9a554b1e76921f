/*
 * The model behind all of perun's formats: groups, attributes and datasets, as its HDF5 file has
 * them. Arrays wait in a nameless scratch file, so that memory does not grow with a run's length.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analysis/lookup.h"

enum perun_role {
    PERUN_GROUP,
    PERUN_ATTRIBUTE,
    PERUN_DATASET
};

enum perun_type {
    PERUN_TEXT,
    PERUN_BOOL,
    PERUN_INT32,
    PERUN_INT64,
    PERUN_UINT32,
    PERUN_UINT64,
    PERUN_FLOAT32,
    PERUN_FLOAT64,
    PERUN_TYPES
};

/* As numpy spells them. */
extern const char *const perun_type_names[PERUN_TYPES];

/* A number of any type, widened. */
union perun_value {
    uint64_t whole; /* two's complement where the type is signed */
    double real;
};

struct perun_array {
    uint64_t offset, count;
};

struct perun_item {
    struct perun_item *first, *last, *next; /* its children, and its next sibling */
    const char *name;
    union {
        const char *text;
        union perun_value value;
        struct perun_array array;
    };
    enum perun_role role;
    enum perun_type type;
    bool is_array;
};

/* Owns any number of items. Adding never fails: it sets `failure` and hands out a spare. */
struct perun_tree {
    struct perun_block *blocks;
    int scratch_fd;
    int failure; /* a negated errno */
    struct perun_item spare;
    /* Of parents with many children: the last that was noted of each, and hashes of the names. */
    const struct perun_item **noted;
    struct lookup parents, names;
};

/* The scratch file is made in the folder, or if that is NULL or fails, among temporary files. */
void perun_tree_init(struct perun_tree *tree, const char *folder);
void perun_tree_clear(struct perun_tree *tree);

const char *perun_keep_text(struct perun_tree *tree, const char *text);

/* The parent may be NULL. */
struct perun_item *perun_add(struct perun_tree *tree, struct perun_item *parent,
                             enum perun_role role, const char *name);
/* Makes a copy of the item, which shares its children, a child of the parent. */
struct perun_item *perun_adopt(struct perun_tree *tree, struct perun_item *parent,
                               const struct perun_item *item);

/* These replace an attribute of that name. A float32 is rounded as a file would round it. */
void perun_set_text(struct perun_tree *tree, struct perun_item *item, const char *name,
                    const char *text);
void perun_set_value(struct perun_tree *tree, struct perun_item *item, const char *name,
                     enum perun_type type, union perun_value value);

struct perun_array perun_store(struct perun_tree *tree, const union perun_value *values,
                               size_t count);
struct perun_item *perun_add_dataset(struct perun_tree *tree, struct perun_item *parent,
                                     const char *name, enum perun_type type,
                                     struct perun_array array);
/* The caller frees the values. NULL after a failure. */
union perun_value *perun_fetch(struct perun_tree *tree, const struct perun_item *item);

/* As perun_group tells, but quick to say no among thousands. The parent is NULL or the tree's. */
bool perun_has_group(struct perun_tree *tree, const struct perun_item *parent, const char *name);

/* All of these take NULL, and give NULL, NAN or the fallback for what is not there. */
struct perun_item *perun_find(const struct perun_item *parent, enum perun_role role,
                              const char *name);
const char *perun_text(const struct perun_item *item, const char *name, const char *fallback);
double perun_number(const struct perun_item *item, const char *name);
struct perun_item *perun_seek(struct perun_item *from, enum perun_role role);

static inline struct perun_item *perun_group(const struct perun_item *parent, const char *name)
{
    return perun_find(parent, PERUN_GROUP, name);
}

static inline struct perun_item *perun_first(const struct perun_item *parent, enum perun_role role)
{
    return parent ? perun_seek(parent->first, role) : NULL;
}

#define PERUN_EACH(name, parent, role)                                   \
    for (struct perun_item * (name) = perun_first(parent, role); (name); \
         (name) = perun_seek((name)->next, role))

static inline bool perun_is_real(enum perun_type type)
{
    return type == PERUN_FLOAT32 || type == PERUN_FLOAT64;
}

static inline bool perun_is_signed(enum perun_type type)
{
    return type == PERUN_INT32 || type == PERUN_INT64;
}

double perun_to_double(enum perun_type type, union perun_value value);
union perun_value perun_from_double(enum perun_type type, double number);
