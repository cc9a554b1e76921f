#include "stacks/binaries.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "stacks/demangle.h"
#include "stacks/elf_file.h"

#define MOST_BINARIES 4096
#define MOST_SYMBOLS (4U << 20)
#define MOST_SITES 131072
#define IDLE_NS (5 * NS_PER_S)
#define OFFSET_BITS 48
#define FUSE_MAGIC 0x65735546

struct binary {
    struct binary *next;
    uint64_t number;
    struct stat status;
    struct elf_file file;
    struct symbols symbols;
    bool is_unreadable;
    /* On NFS, an open file keeps its folder from being removed; on FUSE, from being unmounted. */
    bool is_in_the_way;
    int64_t used_ns;
};

/* The kernel's own library is the same in every process, so ours stands in. */
static int open_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives its address as a number
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0 ||
        write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) > 0)
        return fd;
    close(fd);
    return -1;
}

static int open_mapped(const struct mapping *mapping, const struct view *view, struct stat *status)
{
    *status = (struct stat){0};
    return strcmp(mapping->path, VDSO_PATH) == 0
               ? open_vdso()
               : view_open(view, mapping->path, mapping->inode, status);
}

/* A program that was built anew often has its old inode. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static struct binary *find_binary(struct binaries *binaries, const struct mapping *mapping,
                                  const struct view *view)
{
    struct stat status;
    struct statfs system;
    int fd = open_mapped(mapping, view, &status);
    if (fd < 0)
        return NULL;
    struct binary *binary = binaries->first;
    while (binary && !is_same_file(&binary->status, &status))
        binary = binary->next;
    if (!binary && binaries->count < MOST_BINARIES && (binary = malloc(sizeof *binary))) {
        *binary = (struct binary){binaries->first, binaries->count++, status};
        binary->is_in_the_way = fstatfs(fd, &system) == 0 &&
                                (system.f_type == NFS_SUPER_MAGIC || system.f_type == FUSE_MAGIC);
        binaries->first = binary;
    }
    close(fd);
    return binary;
}

static void look_up(struct binaries *binaries, struct mapping *mapping, const struct view *view)
{
    char name[STACK_NAME_BYTES];
    const char *slash = strrchr(mapping->path, '/');
    snprintf(name, sizeof name, slash ? "[%.200s]" : "%s", slash ? slash + 1 : mapping->path);
    mapping->name = stack_tree_name(binaries->tree, name);
    mapping->binary = find_binary(binaries, mapping, view);
    mapping->is_looked_up = true;
}

static bool reopen(struct binaries *binaries, const struct mapping *mapping,
                   const struct view *view)
{
    struct binary *binary = mapping->binary;
    struct stat status;
    int fd = binary->is_unreadable ? -1 : open_mapped(mapping, view, &status);
    if (fd < 0)
        return false;
    if (!is_same_file(&binary->status, &status)) {
        close(fd);
        return false;
    }
    binaries->symbol_count -= binary->symbols.count;
    binary->is_unreadable = !elf_file_open(&binary->file, fd, view, mapping->path, &binary->symbols,
                                           MOST_SYMBOLS - binaries->symbol_count);
    binaries->symbol_count += binary->symbols.count;
    return !binary->is_unreadable;
}

static void remember(struct binaries *binaries, uint64_t key, const struct site *site)
{
    if (binaries->site_count == MOST_SITES) {
        lookup_clear(&binaries->places);
        free(binaries->sites);
        binaries->sites = NULL;
        binaries->site_count = 0;
    }
    struct site *kept = ARRAY_ADD(binaries->sites, binaries->site_count);
    if (kept) {
        *kept = *site;
        lookup_add(&binaries->places, key, binaries->site_count - 1);
    }
}

struct site binaries_describe(struct binaries *binaries, struct mapping *mapping,
                              const struct view *view, uint64_t address)
{
    if (!mapping->is_looked_up)
        look_up(binaries, mapping, view);
    struct binary *binary = mapping->binary;
    struct site site = {.name = mapping->name};
    uint64_t offset = address - mapping->start + mapping->offset;
    if (!binary || offset >> OFFSET_BITS)
        return site;
    uint64_t key = binary->number << OFFSET_BITS | offset;
    size_t place = lookup_find(&binaries->places, key);
    if (place != LOOKUP_NONE)
        return binaries->sites[place];
    if (!binary->file.session && !reopen(binaries, mapping, view))
        return site;
    binary->used_ns = clock_monotonic_ns();
    const char *symbol = elf_file_describe(&binary->file, &binary->symbols, offset, &site);
    if (symbol) {
        char name[STACK_NAME_BYTES];
        demangle(symbol, name, sizeof name);
        site.name = stack_tree_name(binaries->tree, name);
        site.is_named = true;
    }
    remember(binaries, key, &site);
    return site;
}

void binaries_rest(struct binaries *binaries, int64_t now_ns)
{
    for (struct binary *binary = binaries->first; binary; binary = binary->next) {
        if (binary->file.session && (binary->is_in_the_way || now_ns - binary->used_ns > IDLE_NS))
            elf_file_close(&binary->file);
    }
}
