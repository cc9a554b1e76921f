#include "stacks/processes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "stacks/search.h"

#define MOST_PROCESSES 16384
#define MOST_MAPPINGS 8192

struct process *processes_find(const struct processes *processes, pid_t pid)
{
    struct process *process = processes->buckets[(unsigned)pid % PROCESS_BUCKETS];
    while (process && process->pid != pid)
        process = process->next;
    return process;
}

struct process *processes_get(struct processes *processes, pid_t pid)
{
    struct process *process = processes_find(processes, pid);
    if (process || processes->count == MOST_PROCESSES || !(process = malloc(sizeof *process)))
        return process;
    struct process **bucket = &processes->buckets[(unsigned)pid % PROCESS_BUCKETS];
    *process = (struct process){*bucket, pid, {{pid}}};
    processes->count++;
    return *bucket = process;
}

static void remove_process(struct processes *processes, pid_t pid)
{
    struct process **link = &processes->buckets[(unsigned)pid % PROCESS_BUCKETS];
    while (*link && (*link)->pid != pid)
        link = &(*link)->next;
    struct process *process = *link;
    if (!process)
        return;
    *link = process->next;
    process_exec(process);
    free(process);
    processes->count--;
}

void processes_fork(struct processes *processes, pid_t parent_pid, pid_t pid)
{
    remove_process(processes, pid);
    const struct process *parent = processes_find(processes, parent_pid);
    struct process *child = processes_get(processes, pid);
    if (!child)
        return;
    child->is_followed = true;
    child->view.ids[1] = parent_pid;
    if (!parent)
        return;
    child->standing = parent->standing;
    memcpy(child->name, parent->name, sizeof child->name);
    memcpy(child->view.ids + 2, parent->view.ids + 1, (VIEW_DEPTH - 2) * sizeof(pid_t));
    size_t bytes = parent->mapping_count * sizeof *parent->mappings;
    if (bytes && (child->mappings = malloc(bytes))) {
        memcpy(child->mappings, parent->mappings, bytes);
        child->mapping_count = parent->mapping_count;
        child->is_current = parent->is_current;
    }
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) < 0 && errno == ESRCH;
}

void processes_exit(struct processes *processes, pid_t pid)
{
    if (is_gone(pid)) /* else its other threads may go on */
        remove_process(processes, pid);
}

void processes_doubt(struct processes *processes)
{
    for (size_t i = 0; i < PROCESS_BUCKETS; i++) {
        for (struct process *process = processes->buckets[i]; process; process = process->next) {
            process->is_current = process->standing.is_checked = false;
            if (processes->owner && !process->standing.is_owners)
                process->name[0] = '\0'; /* it may have become the owner's program meanwhile */
        }
    }
}

void processes_sweep(struct processes *processes)
{
    for (size_t i = 0; i < PROCESS_BUCKETS; i++) {
        for (struct process *process = processes->buckets[i], *next; process; process = next) {
            next = process->next;
            if (process->was_gone)
                remove_process(processes, process->pid);
            else
                process->was_gone = is_gone(process->pid);
        }
    }
}

void process_exec(struct process *process)
{
    free(process->mappings);
    process->mappings = NULL;
    process->mapping_count = 0;
    process->is_current = true;
    process->standing = (struct standing){.is_owners = process->standing.is_owners};
    perf_map_clear(&process->perf_map);
}

struct mapping *process_mapping_at(const struct process *process, uint64_t address)
{
    size_t place = SEARCH_ABOVE(process->mappings, process->mapping_count, end, address);
    return place < process->mapping_count && process->mappings[place].start <= address
               ? &process->mappings[place]
               : NULL;
}

static const char *keep_path(struct processes *processes, const char *path)
{
    bool is_file = path[0] == '/' && !text_after(path, "//anon") && !text_after(path, "/memfd:") &&
                   !text_after(path, "/dev/zero") && !text_after(path, "/anon_hugepage");
    uint32_t number = is_file || strcmp(path, VDSO_PATH) == 0
                          ? name_table_add(&processes->paths, path)
                          : NAME_NONE;
    return number == NAME_NONE ? NULL : processes->paths.list.items[number];
}

/* The kernel does not tell of unmapping, so what was there before is cut back now. */
void process_map(struct processes *processes, struct process *process, struct mapping mapping)
{
    size_t count = process->mapping_count;
    size_t first = SEARCH_ABOVE(process->mappings, count, end, mapping.start), end = first;
    if (mapping.end <= mapping.start)
        return;
    mapping.path = keep_path(processes, mapping.path);
    if (!process->standing.program) /* it is mapped before its libraries */
        process->standing.program = mapping.path;
    while (end < count && process->mappings[end].start < mapping.end)
        end++;
    struct mapping pieces[3];
    size_t piece_count = 0;
    if (first < end && process->mappings[first].start < mapping.start) {
        pieces[piece_count] = process->mappings[first];
        pieces[piece_count++].end = mapping.start;
    }
    pieces[piece_count++] = mapping;
    if (first < end && process->mappings[end - 1].end > mapping.end) {
        struct mapping *rest = &pieces[piece_count++];
        *rest = process->mappings[end - 1];
        rest->offset += mapping.end - rest->start;
        rest->start = mapping.end;
    }
    size_t new_count = count - (end - first) + piece_count;
    struct mapping *all =
        new_count > MOST_MAPPINGS ? NULL : reallocarray(process->mappings, count + 2, sizeof *all);
    if (!all)
        return;
    memmove(all + first + piece_count, all + end, (count - end) * sizeof *all);
    memcpy(all + first, pieces, piece_count * sizeof *all);
    process->mappings = all;
    process->mapping_count = new_count;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void map_line(struct processes *processes, struct process *process, char *line)
{
    char *words[5];
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        words[i] = strsep(&line, " ");
    if (!line || !strchr(words[1], 'x'))
        return;
    struct mapping mapping = {strtoull(words[0], &words[0], 16), .path = text_trim(line)};
    mapping.end = strtoull(words[0] + 1, NULL, 16);
    mapping.offset = strtoull(words[2], NULL, 16);
    mapping.inode = strtoull(words[4], NULL, 10);
    const struct mapping *known = process_mapping_at(process, mapping.start);
    if (!known || known->end != mapping.end || known->inode != mapping.inode)
        process_map(processes, process, mapping);
}

void process_refresh(struct processes *processes, struct process *process, pid_t thread)
{
    char path[64], name[sizeof process->name + 2], *line = NULL;
    size_t size = 0;
    process->is_current = true;
    if (sysroot_read_text(&sysroot_own, name, sizeof name, "/proc/%d/comm", process->pid) >= 0)
        TEXT_COPY(process->name, name);
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    while (getline(&line, &size, file) > 0)
        map_line(processes, process, line);
    free(line);
    fclose(file);
}

size_t process_status(pid_t pid, const char *key, uint64_t *numbers, size_t most)
{
    char text[16384], heading[32];
    snprintf(heading, sizeof heading, "\n%s:", key);
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/status", pid);
    char *line = strstr(text, heading);
    if (!line)
        return 0;
    line += strlen(heading);
    line[strcspn(line, "\n")] = '\0';
    size_t count = 0;
    for (const char *at = line; count < most && text_scan_u64(&at, &numbers[count]);)
        count++;
    return count;
}
