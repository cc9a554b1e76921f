/* The node's jobs and steps, as its control groups show them. */
#pragma once

#include "source/cgroup/layout.h"

#define CGROUP_MAX_JOBS 1024
#define CGROUP_MAX_STEPS 1024 /* of one job at one time */

struct cgroup_step {
    struct cgroup group;
    struct cgroup_step *next;
    void *owner; /* the caller's */
    char id[24];
};

struct cgroup_job {
    struct cgroup group;
    struct cgroup_job *next;
    struct cgroup_parent *parent;
    struct cgroup_step *steps;
    size_t step_count;
    void *owner; /* these two are the caller's */
    bool spent;
    bool limits_due;          /* they may have changed; the caller clears this */
    char id[CGROUP_ID_BYTES]; /* empty for a SLUID, until the caller has found it out */
    const char *name;         /* of its folder */
    struct reading uid;       /* where the path tells it */
};

/* Its counter keeps the CPU time of jobs whose own groups have gone, or were never seen. */
struct cgroup_parent {
    struct cgroup group;
    struct cgroup_parent *next;
    const char *pattern;
    struct cgroup_step *others; /* its children that are no jobs, such as Slurm's "system" */
    size_t other_count;
};

/* A group's last counters, from which another process can carry on. */
struct cgroup_mark {
    char path[CGROUP_PATH_BYTES];
    uint64_t inode;
    uint64_t counters[CGROUP_COUNTERS]; /* UINT64_MAX where counting has not begun */
    bool spent;
};

struct cgroup_tree {
    struct cgroup_job *jobs;
    size_t job_count;
    struct cgroup_parent *parents;
    uint64_t stray_cpu_ns; /* that the parents gained, beyond the children that could be read */
    bool overflowed;       /* there were more jobs or steps than the limits */

    struct cgroup_mounts mounts;
    struct watches watches;
    const struct text_list *patterns;
    const char *host;
    int64_t time_ns, searched_ns, refreshed_ns;
    bool knows_past; /* any group that turns up is a new one */
    const struct cgroup_mark *marks;
    size_t mark_count;
};

/* The arguments outlive the tree. Nothing is read yet. */
void cgroup_tree_init(struct cgroup_tree *tree, const struct sysroot *root,
                      const struct text_list *patterns, const char *host);
void cgroup_tree_clear(struct cgroup_tree *tree);

/* Before the first reading, until which the marks are used. Groups with no mark count as new. */
void cgroup_tree_resume(struct cgroup_tree *tree, const struct cgroup_mark *marks, size_t count);

/* The caller frees the marks. */
int cgroup_tree_mark(const struct cgroup_tree *tree, struct cgroup_mark **marks, size_t *count);

/*
 * Reads every group. Those that have gone say so this once, and are freed by the next call.
 * The caller drains the watches when they stir, or the scheduler's own group is found a minute
 * late.
 */
void cgroup_tree_read(struct cgroup_tree *tree, int64_t time_ns);
