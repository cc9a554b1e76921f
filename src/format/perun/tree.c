#include "format/perun/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

#define BLOCK_BYTES 65536
#define FEW_CHILDREN 32

struct perun_block {
    struct perun_block *next;
    size_t used, size;
    _Alignas(8) char bytes[];
};

const char *const perun_type_names[PERUN_TYPES] = {"str",    "bool",   "int32",   "int64",
                                                   "uint32", "uint64", "float32", "float64"};

static int open_scratch(const char *folder)
{
    char path[PATH_MAX];
    if (!folder || snprintf(path, sizeof path, "%s/.jobwatt-XXXXXX", folder) >= PATH_MAX)
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

void perun_tree_init(struct perun_tree *tree, const char *folder)
{
    const char *folders[] = {folder, getenv("TMPDIR"), "/tmp"};
    *tree = (struct perun_tree){.scratch_fd = -1};
    for (size_t i = 0; i < 3 && tree->scratch_fd < 0; i++)
        tree->scratch_fd = open_scratch(folders[i]);
    if (tree->scratch_fd < 0 && (tree->scratch_fd = memfd_create("perun", MFD_CLOEXEC)) < 0)
        tree->failure = -errno;
}

void perun_tree_clear(struct perun_tree *tree)
{
    for (struct perun_block *block = tree->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free((void *)tree->noted);
    lookup_clear(&tree->parents);
    lookup_clear(&tree->names);
    if (tree->scratch_fd >= 0)
        close(tree->scratch_fd);
    *tree = (struct perun_tree){.scratch_fd = -1};
}

static void *allocate(struct perun_tree *tree, size_t size)
{
    struct perun_block *block = tree->blocks;
    size = (size + 7) & ~(size_t)7;
    if (!block || block->size - block->used < size) {
        size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        if (!(block = malloc(sizeof *block + room))) {
            tree->failure = -ENOMEM;
            return NULL;
        }
        *block = (struct perun_block){tree->blocks, 0, room};
        tree->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

const char *perun_keep_text(struct perun_tree *tree, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = allocate(tree, size);
    return copy ? memcpy(copy, text, size) : "";
}

struct perun_item *perun_adopt(struct perun_tree *tree, struct perun_item *parent,
                               const struct perun_item *item)
{
    struct perun_item *copy = allocate(tree, sizeof *copy);
    if (!copy) {
        tree->spare = (struct perun_item){.name = "", .text = ""};
        return &tree->spare;
    }
    *copy = *item;
    copy->next = NULL;
    if (parent) {
        *(parent->first ? &parent->last->next : &parent->first) = copy;
        parent->last = copy;
    }
    return copy;
}

struct perun_item *perun_add(struct perun_tree *tree, struct perun_item *parent,
                             enum perun_role role, const char *name)
{
    struct perun_item item = {.name = perun_keep_text(tree, name), .text = "", .role = role};
    return perun_adopt(tree, parent, &item);
}

static struct perun_item *attribute(struct perun_tree *tree, struct perun_item *item,
                                    const char *name, enum perun_type type)
{
    struct perun_item *found = perun_find(item, PERUN_ATTRIBUTE, name);
    found = found ? found : perun_add(tree, item, PERUN_ATTRIBUTE, name);
    found->type = type;
    found->is_array = false;
    return found;
}

void perun_set_text(struct perun_tree *tree, struct perun_item *item, const char *name,
                    const char *text)
{
    const char *kept = perun_keep_text(tree, text);
    attribute(tree, item, name, PERUN_TEXT)->text = kept;
}

void perun_set_value(struct perun_tree *tree, struct perun_item *item, const char *name,
                     enum perun_type type, union perun_value value)
{
    attribute(tree, item, name, type)->value =
        type == PERUN_FLOAT32 ? perun_from_double(type, value.real) : value;
}

/* Another process may have added to the file, so its end is asked for each time. */
struct perun_array perun_store(struct perun_tree *tree, const union perun_value *values,
                               size_t count)
{
    off_t start = lseek(tree->scratch_fd, 0, SEEK_END);
    size_t size = count * sizeof *values;
    for (size_t done = 0; done < size && !tree->failure;) {
        ssize_t written = write(tree->scratch_fd, (const char *)values + done, size - done);
        if (written <= 0)
            tree->failure = written < 0 ? -errno : -ENOSPC;
        done += (size_t)written;
    }
    return (struct perun_array){(uint64_t)start, count};
}

struct perun_item *perun_add_dataset(struct perun_tree *tree, struct perun_item *parent,
                                     const char *name, enum perun_type type,
                                     struct perun_array array)
{
    struct perun_item *item = perun_add(tree, parent, PERUN_DATASET, name);
    item->type = type;
    item->is_array = true;
    item->array = array;
    return item;
}

union perun_value *perun_fetch(struct perun_tree *tree, const struct perun_item *item)
{
    size_t size = item->array.count * sizeof(union perun_value);
    union perun_value *values = calloc(item->array.count + 1, sizeof *values);
    if (!values)
        tree->failure = -ENOMEM;
    for (size_t done = 0; done < size && !tree->failure;) {
        ssize_t got = pread(tree->scratch_fd, (char *)values + done, size - done,
                            (off_t)(item->array.offset + done));
        if (got <= 0)
            tree->failure = got < 0 ? -errno : -EIO;
        done += (size_t)got;
    }
    if (!tree->failure)
        return values;
    free(values);
    return NULL;
}

struct perun_item *perun_seek(struct perun_item *from, enum perun_role role)
{
    while (from && from->role != role)
        from = from->next;
    return from;
}

struct perun_item *perun_find(const struct perun_item *parent, enum perun_role role,
                              const char *name)
{
    PERUN_EACH (item, parent, role) {
        if (strcmp(item->name, name) == 0)
            return item;
    }
    return NULL;
}

static bool has_many(const struct perun_item *parent)
{
    const struct perun_item *child = parent ? parent->first : NULL;
    for (int i = 0; child && i < FEW_CHILDREN; i++)
        child = child->next;
    return child != NULL;
}

/* Children are only ever appended, so those after the last noted one are the new ones. */
static int note_children(struct perun_tree *tree, const struct perun_item *parent)
{
    size_t place = lookup_find(&tree->parents, (uintptr_t)parent), count = tree->parents.count;
    if (place == LOOKUP_NONE) {
        place = count;
        if (!array_add((void *)&tree->noted, &count, sizeof(void *)) ||
            lookup_add(&tree->parents, (uintptr_t)parent, place) < 0)
            return -ENOMEM;
    }
    const struct perun_item **last = &tree->noted[place];
    for (const struct perun_item *child = *last ? (*last)->next : parent->first; child;
         child = child->next) {
        uint64_t key = text_hash((uintptr_t)parent, child->name);
        if (lookup_find(&tree->names, key) == LOOKUP_NONE && lookup_add(&tree->names, key, 0) < 0)
            return -ENOMEM;
        *last = child;
    }
    return 0;
}

bool perun_has_group(struct perun_tree *tree, const struct perun_item *parent, const char *name)
{
    bool is_new = has_many(parent) && note_children(tree, parent) == 0 &&
                  lookup_find(&tree->names, text_hash((uintptr_t)parent, name)) == LOOKUP_NONE;
    return !is_new && perun_group(parent, name);
}

const char *perun_text(const struct perun_item *item, const char *name, const char *fallback)
{
    const struct perun_item *found = perun_find(item, PERUN_ATTRIBUTE, name);
    return found && found->type == PERUN_TEXT ? found->text : fallback;
}

double perun_number(const struct perun_item *item, const char *name)
{
    const struct perun_item *found = perun_find(item, PERUN_ATTRIBUTE, name);
    return found && found->type != PERUN_TEXT && !found->is_array
               ? perun_to_double(found->type, found->value)
               : NAN;
}

double perun_to_double(enum perun_type type, union perun_value value)
{
    return perun_is_real(type)     ? value.real
           : perun_is_signed(type) ? (double)(int64_t)value.whole
                                   : (double)value.whole;
}

union perun_value perun_from_double(enum perun_type type, double number)
{
    if (perun_is_real(type))
        return (union perun_value){.real = type == PERUN_FLOAT32 ? (float)number : number};
    if (perun_is_signed(type) && number < 0)
        return (union perun_value){number > -0x1p63 ? (uint64_t)(int64_t)number : 0};
    return (union perun_value){number >= 0x1p64 ? UINT64_MAX
                               : number > 0     ? (uint64_t)(number + 0.5)
                                                : 0};
}
