/*
 * When a process is waited for, its counts move into its parent's. So what was counted of one that
 * has gone is taken off its parent's gain, and a parent is always read before its children.
 */
#include "source/profile/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/job.h"

#define MOST_MEMBERS 16384
#define MOST_GROUPS 4096

struct group_member {
    pid_t pid, parent;
    uint64_t start_ticks;
    bool is_counted, is_gone, has_memory, is_read, is_shown;
    uint64_t last[PROF_CALL_COUNTS], now[PROF_CALL_COUNTS];
};

struct search {
    struct group_calls *calls;
    const struct cgroup_mounts *mounts;
    enum hierarchy hierarchy;
    size_t known, groups;
};

static int compare_members(const void *left, const void *right)
{
    const struct group_member *a = left, *b = right;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct group_member *find(const struct group_calls *calls, size_t among, pid_t pid)
{
    return among ? bsearch(&(struct group_member){pid}, calls->members, among,
                           sizeof *calls->members, compare_members)
                 : NULL;
}

static void visit(void *self, const struct cgroup_child *child)
{
    struct search *search = self;
    struct group_calls *calls = search->calls;
    if (++search->groups > MOST_GROUPS)
        return;
    FILE *file = sysroot_stream(search->mounts->root, "/sys/fs/cgroup/%s%s/cgroup.procs",
                                search->mounts->folders[search->hierarchy], child->path);
    uint64_t pid;
    for (char line[32]; file && fgets(line, sizeof line, file);) {
        const char *at = line;
        if (!text_scan_u64(&at, &pid) || pid > INT_MAX || find(calls, search->known, (pid_t)pid))
            continue;
        struct group_member *member =
            calls->count < MOST_MEMBERS ? ARRAY_ADD(calls->members, calls->count) : NULL;
        if (member)
            *member = (struct group_member){(pid_t)pid};
        calls->any_hidden |= !member;
    }
    if (file)
        fclose(file);
    cgroup_each_child(search->mounts, search->hierarchy, child->path, NULL, 0, visit, search);
}

/* A process that moves between groups can be listed twice. */
static void drop_gone_and_doubles(struct group_calls *calls)
{
    size_t kept = 0;
    for (size_t i = 0; i < calls->count; i++) {
        if (!calls->members[i].is_gone &&
            (!kept || calls->members[kept - 1].pid != calls->members[i].pid))
            calls->members[kept++] = calls->members[i];
    }
    calls->count = kept;
}

/* slurmstepd passes the tasks' output on, which would count it again. */
static void look_at(const struct sysroot *root, struct group_member *member)
{
    char text[1024];
    struct process_stat stat;
    sysroot_read_text(root, text, sizeof text, "/proc/%d/stat", member->pid);
    member->is_gone = !process_stat_parse(text, &stat) || strstr(text, " (slurmstepd) ") ||
                      (member->is_counted && stat.start_ticks != member->start_ticks);
    if (member->is_gone)
        return;
    member->parent = stat.parent;
    member->start_ticks = stat.start_ticks;
    member->has_memory = stat.resident_pages > 0;
}

/* False if one that was counted has gone just now: its parent may or may not have shown that. */
static bool read_member(struct group_calls *calls, const struct sysroot *root,
                        struct group_member *member)
{
    char text[512];
    member->is_read = true;
    sysroot_read_text(root, text, sizeof text, "/proc/%d/io", member->pid);
    if ((member->is_shown = process_calls_parse(text, member->now))) {
        calls->any_read = true;
        return true;
    }
    look_at(root, member);
    calls->any_hidden |= !member->is_gone && member->has_memory;
    return !member->is_gone || !member->is_counted;
}

static struct group_member *heir_of(const struct group_calls *calls,
                                    const struct group_member *member)
{
    struct group_member *heir = find(calls, calls->count, member->parent);
    for (size_t steps = 0; heir && heir->is_gone; steps++)
        heir = steps < calls->count ? find(calls, calls->count, heir->parent) : NULL;
    return heir;
}

static bool read_members(struct group_calls *calls, const struct sysroot *root)
{
    bool is_steady = true;
    for (size_t i = 0; i < calls->count; i++)
        calls->members[i].is_read = calls->members[i].is_gone;
    for (size_t i = 0; i < calls->count; i += calls->members[i].is_read) {
        struct group_member *first = &calls->members[i], *above;
        for (size_t steps = 0;
             steps < calls->count && (above = heir_of(calls, first)) && !above->is_read; steps++)
            first = above;
        if (!first->is_read)
            is_steady &= read_member(calls, root, first);
    }
    return is_steady;
}

static void add_gains(struct group_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        const struct group_member *member = &calls->members[i];
        struct group_member *heir = member->is_gone ? heir_of(calls, member) : NULL;
        for (int k = 0; heir && k < PROF_CALL_COUNTS; k++)
            heir->last[k] += member->last[k];
    }
    for (size_t i = 0; i < calls->count; i++) {
        struct group_member *member = &calls->members[i];
        for (int k = 0; !member->is_gone && member->is_shown && k < PROF_CALL_COUNTS; k++) {
            /* It gains less if the child went elsewhere, as an orphan does. */
            calls->totals[k] +=
                member->now[k] > member->last[k] ? member->now[k] - member->last[k] : 0;
            member->last[k] = member->now[k];
        }
        member->is_counted = true;
    }
}

void group_calls_read(struct group_calls *calls, const struct cgroup_mounts *mounts,
                      enum hierarchy hierarchy, const char *path)
{
    struct cgroup_child top = {.name = ""};
    snprintf(top.path, sizeof top.path, "%s", path);
    if (path[0])
        visit(&(struct search){calls, mounts, hierarchy, calls->count}, &top);
    if (calls->count)
        qsort(calls->members, calls->count, sizeof *calls->members, compare_members);
    drop_gone_and_doubles(calls);
    for (size_t i = 0; i < calls->count; i++)
        look_at(mounts->root, &calls->members[i]);
    while (!read_members(calls, mounts->root))
        continue;
    add_gains(calls);
    drop_gone_and_doubles(calls);
}

void group_calls_clear(struct group_calls *calls)
{
    free(calls->members);
}
