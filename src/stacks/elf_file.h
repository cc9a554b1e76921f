/* One open program or library, through elfutils. Nothing is asked of debuginfod. */
#pragma once

#include <elfutils/libdwfl.h>

#include "stacks/site.h"
#include "stacks/view.h"

struct symbol {
    uint64_t address;
    int index;
};

/* Where its functions are. This stays good while the file is closed. */
struct symbols {
    struct symbol *items;
    size_t count;
    int table_size; /* 0 until it has been read */
};

struct elf_file {
    Dwfl *session; /* NULL while it is closed */
    Dwfl_Module *module;
};

/*
 * Takes the descriptor in any case. Looks for a file of its symbols beside the path and in
 * /usr/lib/debug. Reads the symbols, unless they have been or are more than `most`.
 */
bool elf_file_open(struct elf_file *file, int fd, const struct view *view, const char *path,
                   struct symbols *symbols, size_t most);

/* Fills in the rules for a place in the file, and returns its symbol or NULL. */
const char *elf_file_describe(const struct elf_file *file, const struct symbols *symbols,
                              uint64_t offset, struct site *site);

void elf_file_close(struct elf_file *file);
