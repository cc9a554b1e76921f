#include "stacks/perf_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "stacks/processes.h"

#define MOST_ENTRIES 262144
#define MOST_FOUND 65536
#define MOST_FILE_BYTES (64 << 20)
#define LINE_BYTES 1024

/* A name is read from the file only if its code is sampled, which most never is. */
struct map_entry {
    uint64_t start;
    uint32_t size, name;
    uint32_t name_at;
};

static FILE *open_map(struct perf_map *map, pid_t pid, const struct view *view, struct stat *status)
{
    char path[64];
    uint64_t ids[32];
    if (!map->inner_pid) {
        size_t count = process_status(pid, "NSpid", ids, ARRAY_LENGTH(ids));
        map->inner_pid = count ? (pid_t)ids[count - 1] : pid;
    }
    snprintf(path, sizeof path, "/tmp/perf-%d.map", map->inner_pid);
    int fd = view_open(view, path, 0, status);
    /* Anybody can make a file there. */
    FILE *file = fd >= 0 && (status->st_uid == geteuid() || !geteuid()) ? fdopen(fd, "r") : NULL;
    if (!file && fd >= 0)
        close(fd);
    return file;
}

static void add_entry(struct perf_map *map, const char *line)
{
    char *size_at, *name_at;
    uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name_at, 16);
    struct map_entry *entry =
        size && size <= UINT32_MAX && *name_at == ' ' ? ARRAY_ADD(map->entries, map->count) : NULL;
    if (entry)
        *entry = (struct map_entry){start, (uint32_t)size, NAME_NONE,
                                    (uint32_t)(map->read_bytes + (name_at - line))};
}

static void read_more(struct perf_map *map, FILE *file, const struct stat *status)
{
    if (status->st_ino != map->inode || status->st_size < map->read_bytes) {
        pid_t inner_pid = map->inner_pid;
        perf_map_clear(map);
        *map = (struct perf_map){.inner_pid = inner_pid, .inode = status->st_ino};
    }
    size_t before = map->count;
    char line[LINE_BYTES];
    fseeko(file, map->read_bytes, SEEK_SET);
    while (map->count < MOST_ENTRIES && map->read_bytes < MOST_FILE_BYTES &&
           fgets(line, sizeof line, file)) {
        int last = strchr(line, '\n') ? '\n' : 0;
        for (long left = MOST_FILE_BYTES; last != '\n' && last != EOF; left--)
            last = left ? getc_unlocked(file) : EOF;
        if (last == EOF) /* it is still being written */
            break;
        add_entry(map, line);
        map->read_bytes = ftello(file);
    }
    if (map->count != before)
        lookup_clear(&map->found);
}

/* Code that was made later may have taken the place of earlier code. */
static struct map_entry *find_entry(struct perf_map *map, uint64_t address)
{
    size_t after = lookup_find(&map->found, address);
    if (after == LOOKUP_NONE) {
        after = map->count;
        while (after && address - map->entries[after - 1].start >= map->entries[after - 1].size)
            after--;
        if (map->found.count == MOST_FOUND)
            lookup_clear(&map->found);
        lookup_add(&map->found, address, after);
    }
    return after ? &map->entries[after - 1] : NULL;
}

uint32_t perf_map_name(struct perf_map *map, pid_t pid, const struct view *view, uint64_t address,
                       int64_t time_ns, struct stack_tree *tree)
{
    struct stat status;
    FILE *file = NULL;
    if (map->read_ns < time_ns) {
        int64_t now_ns = clock_monotonic_ns();
        if ((file = open_map(map, pid, view, &status)))
            read_more(map, file, &status);
        map->read_ns = now_ns;
    }
    struct map_entry *entry = find_entry(map, address);
    char name[LINE_BYTES];
    if (entry && entry->name == NAME_NONE && (file || (file = open_map(map, pid, view, &status))) &&
        status.st_ino == map->inode && fseeko(file, entry->name_at, SEEK_SET) == 0 &&
        fgets(name, sizeof name, file))
        entry->name = stack_tree_name(tree, text_trim(name));
    if (file)
        fclose(file);
    return entry ? entry->name : NAME_NONE;
}

void perf_map_clear(struct perf_map *map)
{
    free(map->entries);
    lookup_clear(&map->found);
    *map = (struct perf_map){0};
}
