#include "stacks/elf_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stacks/search.h"

#define LONGEST_BUILD_ID 64

struct search {
    const struct view *view;
    const char *path;
};

static int open_if_built_alike(const struct view *view, const char *path, const void *id,
                               int length)
{
    struct stat status;
    int fd = view_open(view, path, 0, &status);
    if (fd < 0)
        return -1;
    const void *its;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool alike =
        elf && dwelf_elf_gnu_build_id(elf, &its) == length && memcmp(its, id, (size_t)length) == 0;
    elf_end(elf);
    if (!alike)
        close(fd);
    return alike ? fd : -1;
}

/* In place of libdwfl's own search, which sees only our files and may go to the network. */
static int find_symbols(Dwfl_Module *module, void **self, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)name, (void)base, (void)file, (void)checksum, (void)found;
    const struct search *search = *self;
    const unsigned char *id;
    GElf_Addr id_address;
    int length = dwfl_module_build_id(module, &id, &id_address);
    if (!search || length < 2 || length > LONGEST_BUILD_ID)
        return -1;
    char path[PATH_MAX], digits[2 * LONGEST_BUILD_ID + 1];
    for (size_t i = 0; i < (size_t)length; i++)
        snprintf(digits + 2 * i, 3, "%02x", id[i]);
    snprintf(path, sizeof path, "/usr/lib/debug/.build-id/%.2s/%s.debug", digits, digits + 2);
    int fd = open_if_built_alike(search->view, path, id, length);
    const char *slash = strrchr(search->path, '/');
    for (int hidden = 0; fd < 0 && link && slash && hidden < 2; hidden++) {
        snprintf(path, sizeof path, "%.*s/%s%s", (int)(slash - search->path), search->path,
                 hidden ? ".debug/" : "", link);
        fd = open_if_built_alike(search->view, path, id, length);
    }
    return fd;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void read_symbols(Dwfl_Module *module, int table_size, struct symbols *symbols)
{
    symbols->table_size = table_size;
    if (!(symbols->items = calloc((size_t)table_size, sizeof *symbols->items)))
        return;
    for (int i = 1; i < table_size; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        if (dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL) &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC && section != SHN_UNDEF && symbol.st_size)
            symbols->items[symbols->count++] = (struct symbol){address, i};
    }
    qsort(symbols->items, symbols->count, sizeof *symbols->items, compare_symbols);
}

bool elf_file_open(struct elf_file *file, int fd, const struct view *view, const char *path,
                   struct symbols *symbols, size_t most)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_symbols};
    *file = (struct elf_file){dwfl_begin(&callbacks)};
    /* So placed, its addresses are those in the file. */
    if (!file->session ||
        !(file->module = dwfl_report_elf(file->session, path, path, fd, 0, true))) {
        close(fd);
        elf_file_close(file);
        return false;
    }
    dwfl_report_end(file->session, NULL, NULL);
    void **self;
    dwfl_module_info(file->module, &self, NULL, NULL, NULL, NULL, NULL, NULL);
    struct search search = {view, path};
    *self = &search;
    int table_size = dwfl_module_getsymtab(file->module);
    *self = NULL;
    if (!symbols->table_size && table_size > 0 && (size_t)table_size <= most)
        read_symbols(file->module, table_size, symbols);
    return true;
}

static bool find_address(Dwfl_Module *module, uint64_t offset, uint64_t *address)
{
    GElf_Addr bias;
    GElf_Phdr segment;
    Elf *elf = dwfl_module_getelf(module, &bias);
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr + bias;
            return true;
        }
    }
    return false;
}

/* Of several names for one function, the shortest is mostly the one that people use. */
static const char *find_name(Dwfl_Module *module, const struct symbols *symbols, uint64_t address)
{
    size_t end = SEARCH_ABOVE(symbols->items, symbols->count, address, address);
    const char *best = NULL;
    for (size_t i = end; i-- > 0 && symbols->items[i].address == symbols->items[end - 1].address;) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, symbols->items[i].index, &symbol, &start,
                                                   NULL, NULL, NULL);
        if (name && *name && address - start < symbol.st_size &&
            (!best || strcspn(name, "@") < strcspn(best, "@")))
            best = name;
    }
    return best;
}

const char *elf_file_describe(const struct elf_file *file, const struct symbols *symbols,
                              uint64_t offset, struct site *site)
{
    uint64_t address;
    Dwarf_Addr bias = 0;
    if (!find_address(file->module, offset, &address))
        return NULL;
    Dwarf_CFI *table = dwfl_module_eh_cfi(file->module, &bias);
    site_read_rules(site, table, address - bias);
    return find_name(file->module, symbols, address);
}

void elf_file_close(struct elf_file *file)
{
    dwfl_end(file->session);
    *file = (struct elf_file){0};
}
