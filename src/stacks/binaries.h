/* The programs and libraries that were sampled, each read once for all their processes. */
#pragma once

#include "analysis/stacks/tree.h"
#include "stacks/site.h"
#include "stacks/view.h"

#define VDSO_PATH "[vdso]"

/* Code in a process. */
struct mapping {
    uint64_t start, end, offset, inode;
    const char *path;      /* NULL for code that was made at run time */
    struct binary *binary; /* NULL until it is needed, and if it cannot be read */
    bool is_looked_up;
    uint32_t name; /* for what has none, once it is looked up */
};

/* Set the tree, which the names go into, and leave the rest zero. */
struct binaries {
    struct stack_tree *tree;
    struct binary *first;
    size_t count, symbol_count;
    struct site *sites;
    size_t site_count;
    struct lookup places; /* of the sites */
};

/* The mapping has a path, and holds the address. */
struct site binaries_describe(struct binaries *binaries, struct mapping *mapping,
                              const struct view *view, uint64_t address);

/* Closes the files that are not being needed, and those whose being open could trouble the job. */
void binaries_rest(struct binaries *binaries, int64_t now_ns);
