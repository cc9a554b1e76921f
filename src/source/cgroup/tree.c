#include "source/cgroup/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

/* A scheduler makes the folder first, and then turns on controllers and sets limits. */
#define YOUNG_NS (2 * NS_PER_S)
#define REFRESH_NS (60 * NS_PER_S)
#define SEARCH_NS (600 * NS_PER_S)
/* With more, the parent is no scheduler's own, and its counter says nothing of jobs. */
#define MAX_OTHERS 8

struct walk {
    struct cgroup_tree *tree;
    struct cgroup_parent *parent;
    struct cgroup_job *job;
    enum hierarchy hierarchy;
    struct reading uid;
};

void cgroup_tree_init(struct cgroup_tree *tree, const struct sysroot *root,
                      const struct text_list *patterns, const char *host)
{
    *tree = (struct cgroup_tree){.mounts = {root}, .patterns = patterns, .host = host};
    watches_open(&tree->watches);
}

void cgroup_tree_resume(struct cgroup_tree *tree, const struct cgroup_mark *marks, size_t count)
{
    tree->marks = marks;
    tree->mark_count = count;
    tree->knows_past = true;
}

static bool stat_group(const struct cgroup_tree *tree, enum hierarchy hierarchy, const char *path,
                       struct stat *status)
{
    char real[PATH_MAX];
    const char *folder = tree->mounts.folders[hierarchy];
    return folder &&
           sysroot_path(tree->mounts.root, real, "/sys/fs/cgroup/%s%s", folder, path) >= 0 &&
           stat(real, status) == 0;
}

/* In version 1 a group has a folder in each hierarchy, and any may have been found first. */
static bool has_inode(const struct cgroup_tree *tree, const struct cgroup *group, uint64_t inode)
{
    bool same = group->inode == inode;
    struct stat status;
    for (enum hierarchy other = HIERARCHY_CPUACCT; group->v1 && !same && other < HIERARCHY_BLKIO;
         other++)
        same = stat_group(tree, other, group->path, &status) && status.st_ino == inode;
    return same;
}

static const struct cgroup_mark *mark_of(const struct cgroup_tree *tree, const struct cgroup *group)
{
    for (size_t i = 0; i < tree->mark_count; i++) {
        if (strcmp(tree->marks[i].path, group->path) == 0 &&
            has_inode(tree, group, tree->marks[i].inode))
            return &tree->marks[i];
    }
    return NULL;
}

/* Allocates a struct that begins with a group. */
static void *create(const struct walk *walk, size_t size, const char *path, enum cgroup_depth depth)
{
    const struct cgroup_tree *tree = walk->tree;
    struct stat status;
    struct cgroup *group =
        stat_group(tree, walk->hierarchy, path, &status) ? calloc(1, size) : NULL;
    if (!group || cgroup_init(group, path, walk->hierarchy, depth) < 0) {
        free(group);
        return NULL;
    }
    group->inode = status.st_ino;
    group->created_unix_ns = status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec;
    group->found_ns = tree->time_ns;
    group->listed = true;
    const struct cgroup *parent = walk->parent ? &walk->parent->group : NULL;
    const struct cgroup_mark *mark = mark_of(tree, group);
    group->resumed = mark;
    group->preexisting = mark || !tree->knows_past ||
                         (parent && parent->preexisting && parent->found_ns == tree->time_ns &&
                          !mark_of(tree, parent));
    for (int i = 0; mark && i < CGROUP_COUNTERS; i++)
        group->counters[i] = (struct counter){mark->counters[i] != UINT64_MAX, mark->counters[i]};
    return group;
}

/* Marks the group as still there, if it is this child and not a forerunner of the same name. */
static bool is_child(struct cgroup *group, const struct walk *walk,
                     const struct cgroup_child *child)
{
    if (group->gone || !group->v1 != !walk->hierarchy || strcmp(group->path, child->path) != 0)
        return false;
    group->gone = group->home == walk->hierarchy && group->inode != child->inode;
    group->listed = !group->gone;
    return group->listed;
}

static void note_step(const struct walk *walk, const struct cgroup_child *child,
                      struct cgroup_step **link, size_t *count, const char *id)
{
    while (*link && !is_child(&(*link)->group, walk, child))
        link = &(*link)->next;
    if (*link)
        return;
    if (*count >= (id ? CGROUP_MAX_STEPS : MAX_OTHERS))
        walk->tree->overflowed |= id != NULL;
    else if ((*link = create(walk, sizeof **link, child->path, id ? CGROUP_STEP : CGROUP_TIME)))
        ++*count;
    if (*link && id)
        TEXT_COPY((*link)->id, id);
}

static void visit_step(void *self, const struct cgroup_child *child)
{
    const struct walk *walk = self;
    const char *id = text_after(child->name, "step_");
    if (id && *id && strlen(id) < sizeof walk->job->steps->id)
        note_step(walk, child, &walk->job->steps, &walk->job->step_count, id);
}

static struct cgroup_job *note_job(const struct walk *walk, const struct cgroup_child *child,
                                   const char *id)
{
    struct cgroup_tree *tree = walk->tree;
    struct cgroup_job **link = &tree->jobs;
    while (*link && !is_child(&(*link)->group, walk, child))
        link = &(*link)->next;
    tree->overflowed |= !*link && tree->job_count >= CGROUP_MAX_JOBS;
    if (*link || tree->job_count >= CGROUP_MAX_JOBS)
        return *link;
    struct cgroup_job *job = *link = create(walk, sizeof *job, child->path, CGROUP_JOB);
    if (!job)
        return NULL;
    const struct cgroup_mark *mark = mark_of(tree, &job->group);
    job->spent = mark && mark->spent;
    job->parent = walk->parent;
    job->uid = walk->uid;
    job->name = strrchr(job->group.path, '/') + 1;
    TEXT_COPY(job->id, id);
    tree->job_count++;
    return job;
}

static void descend(struct walk *walk, const char *path, cgroup_visitor *visit)
{
    cgroup_each_child(&walk->tree->mounts, walk->hierarchy, path, &walk->tree->watches, WATCH_LIST,
                      visit, walk);
}

static void visit_job(void *self, const struct cgroup_child *child)
{
    struct walk walk = *(struct walk *)self;
    struct cgroup_parent *parent = walk.parent;
    char id[CGROUP_ID_BYTES];
    const char *user = parent->pattern || walk.uid.valid ? NULL : text_after(child->name, "uid_");
    if (user && (walk.uid.valid = text_to_u64(user, &walk.uid.raw)))
        descend(&walk, child->path, visit_job);
    else if (!cgroup_name_is_job(parent->pattern, child->name, id))
        note_step(&walk, child, &parent->others, &parent->other_count, NULL);
    else if ((walk.job = note_job(&walk, child, id)) && !parent->pattern)
        descend(&walk, child->path, visit_step);
}

/* A container may have no /sys/fs/cgroup, or get one later. */
static void await_mount(struct cgroup_tree *tree)
{
    static const char *const folders[] = {"", "fs"};
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        char real[PATH_MAX];
        if (sysroot_path(tree->mounts.root, real, "/sys/%s", folders[i]) >= 0)
            watches_add(&tree->watches, real, WATCH_SEARCH);
    }
    cgroup_find_mounts(&tree->mounts);
}

static void search(struct cgroup_tree *tree, bool stirred)
{
    struct cgroup_place *places;
    watches_begin(&tree->watches, WATCH_SEARCH);
    cgroup_find_mounts(&tree->mounts);
    if (!tree->mounts.folders[HIERARCHY_V2])
        await_mount(tree);
    size_t count =
        cgroup_search(&tree->mounts, tree->patterns, tree->host, &tree->watches, &places);
    for (struct cgroup_parent *parent = tree->parents; parent; parent = parent->next)
        parent->group.listed = false;
    for (size_t i = 0; i < count; i++) {
        struct walk walk = {tree, .hierarchy = places[i].hierarchy};
        struct cgroup_parent **link = &tree->parents;
        while (*link &&
               (strcmp((*link)->group.path, places[i].path) != 0 ||
                (*link)->pattern != places[i].pattern || !(*link)->group.v1 != !walk.hierarchy))
            link = &(*link)->next;
        /* One that no event announced may have been there for long. */
        if (!*link && (*link = create(&walk, sizeof **link, places[i].path, CGROUP_TIME)))
            (*link)->group.preexisting |= !stirred;
        if (*link) {
            (*link)->pattern = places[i].pattern;
            (*link)->group.listed = true;
        }
    }
    for (struct cgroup_parent *parent = tree->parents; parent; parent = parent->next)
        parent->group.gone = !parent->group.listed;
    free(places);
    tree->searched_ns = tree->time_ns;
}

typedef void group_visitor(struct cgroup *group, void *self);

ON_TICK static void each_group(const struct cgroup_tree *tree, group_visitor *visit, void *self)
{
    for (struct cgroup_parent *parent = tree->parents; parent; parent = parent->next) {
        for (struct cgroup_step *other = parent->others; other; other = other->next)
            visit(&other->group, self);
        visit(&parent->group, self);
    }
    for (struct cgroup_job *job = tree->jobs; job; job = job->next) {
        for (struct cgroup_step *step = job->steps; step; step = step->next)
            visit(&step->group, self);
        visit(&job->group, self);
    }
}

static void unlist(struct cgroup *group, void *self)
{
    (void)self;
    group->listed = false;
}

static void drop_if_unlisted(struct cgroup *group, void *self)
{
    (void)self;
    group->gone |= !group->listed;
}

static void list(struct cgroup_tree *tree)
{
    watches_begin(&tree->watches, WATCH_LIST);
    each_group(tree, unlist, NULL);
    for (struct cgroup_parent *parent = tree->parents; parent; parent = parent->next) {
        struct walk walk = {tree, parent, .hierarchy = parent->group.v1};
        parent->group.listed = !parent->group.gone;
        for (; parent->group.listed && walk.hierarchy < (parent->group.v1 ? HIERARCHY_BLKIO : 1);
             walk.hierarchy++)
            descend(&walk, parent->group.path, visit_job);
    }
    each_group(tree, drop_if_unlisted, NULL);
    /* In version 1, a job may be found to be a new one only after its steps have been listed. */
    for (const struct cgroup_job *job = tree->jobs; job; job = job->next) {
        for (struct cgroup_step *step = job->steps; step; step = step->next)
            step->group.gone |= job->group.gone;
    }
    watches_end(&tree->watches);
}

/* Returns how many are left. */
ON_TICK static size_t sweep_steps(struct cgroup_step **link, bool all)
{
    size_t count = 0;
    for (struct cgroup_step *step; (step = *link);) {
        if (all || step->group.gone) {
            *link = step->next;
            cgroup_clear(&step->group);
            free(step);
        } else {
            link = &step->next;
            count++;
        }
    }
    return count;
}

ON_TICK static void sweep(struct cgroup_tree *tree, bool all)
{
    for (struct cgroup_job **link = &tree->jobs, *job; (job = *link);) {
        job->step_count = sweep_steps(&job->steps, all || job->group.gone);
        if (all || job->group.gone) {
            *link = job->next;
            cgroup_clear(&job->group);
            free(job);
            tree->job_count--;
        } else {
            link = &job->next;
        }
    }
    for (struct cgroup_parent **link = &tree->parents, *parent; (parent = *link);) {
        parent->other_count = sweep_steps(&parent->others, all || parent->group.gone);
        if (all || parent->group.gone) {
            *link = parent->next;
            cgroup_clear(&parent->group);
            free(parent);
        } else {
            link = &parent->next;
        }
    }
}

static bool needs_care(const struct cgroup_tree *tree, const struct cgroup *group)
{
    return !group->gone &&
           (tree->refreshed_ns == tree->time_ns || tree->time_ns - group->found_ns < YOUNG_NS);
}

ON_TICK static void read_group(struct cgroup *group, void *self)
{
    const struct cgroup_tree *tree = self;
    if (needs_care(tree, group) || (!group->gone && group->fds[0] < 0))
        cgroup_open(group, &tree->mounts);
    cgroup_read(group, tree->time_ns);
}

ON_TICK static uint64_t stray_of(const struct cgroup_tree *tree, const struct cgroup_parent *parent)
{
    uint64_t seen_ns = 0, all_ns = parent->group.gain[CGROUP_CPU_NS].raw;
    for (const struct cgroup_step *other = parent->others; other; other = other->next)
        seen_ns += other->group.gain[CGROUP_CPU_NS].raw;
    for (const struct cgroup_job *job = tree->jobs; job; job = job->next)
        seen_ns += job->parent == parent ? job->group.gain[CGROUP_CPU_NS].raw : 0;
    return all_ns > seen_ns && parent->other_count < MAX_OTHERS ? all_ns - seen_ns : 0;
}

ON_TICK void cgroup_tree_read(struct cgroup_tree *tree, int64_t time_ns)
{
    sweep(tree, false);
    tree->time_ns = time_ns;
    if (tree->parents || tree->watches.stirred)
        watches_drain(&tree->watches);
    unsigned stirred = tree->watches.stirred;
    bool searches = stirred & WATCH_SEARCH ||
                    time_ns - tree->searched_ns >= (tree->parents ? SEARCH_NS : REFRESH_NS);
    if (searches)
        search(tree, stirred & WATCH_SEARCH);
    if (searches || stirred || time_ns - tree->refreshed_ns >= REFRESH_NS) {
        list(tree);
        tree->refreshed_ns = time_ns;
    }
    tree->knows_past = true;
    tree->mark_count = 0;

    each_group(tree, read_group, tree);
    for (struct cgroup_job *job = tree->jobs; job; job = job->next)
        job->limits_due |= needs_care(tree, &job->group);
    tree->stray_cpu_ns = 0;
    for (const struct cgroup_parent *parent = tree->parents; parent; parent = parent->next)
        tree->stray_cpu_ns += stray_of(tree, parent);
}

struct marking {
    struct cgroup_mark *marks;
    size_t count;
    bool failed;
};

static void add_mark(struct cgroup *group, void *self)
{
    struct marking *marking = self;
    struct cgroup_mark *mark = group->gone ? NULL : ARRAY_ADD(marking->marks, marking->count);
    marking->failed |= !mark && !group->gone;
    if (!mark)
        return;
    TEXT_COPY(mark->path, group->path);
    mark->inode = group->inode;
    mark->spent = group->depth == CGROUP_JOB && ((struct cgroup_job *)group)->spent;
    /* A new group counts from zero, also if its files come only while the agent is away. */
    for (int i = 0; i < CGROUP_COUNTERS; i++)
        mark->counters[i] =
            group->counters[i].started || !group->preexisting ? group->counters[i].raw : UINT64_MAX;
}

int cgroup_tree_mark(const struct cgroup_tree *tree, struct cgroup_mark **marks, size_t *count)
{
    struct marking marking = {0};
    each_group(tree, add_mark, &marking);
    *marks = marking.marks;
    *count = marking.count;
    return marking.failed ? -ENOMEM : 0;
}

void cgroup_tree_clear(struct cgroup_tree *tree)
{
    sweep(tree, true);
    watches_close(&tree->watches);
}
