/* Where schedulers put their jobs' groups, and what they call them. */
#pragma once

#include "source/cgroup/group.h"
#include "source/cgroup/watch.h"

#define CGROUP_ID_BYTES 64

/* A group whose children are jobs. */
struct cgroup_place {
    char path[CGROUP_PATH_BYTES];
    enum hierarchy hierarchy;
    const char *pattern; /* of the jobs' names; NULL for Slurm's */
};

/* From "lsf/?/job.{job}.?,pbs/{job}", with wildcards as in a shell. -EINVAL if one is unusable. */
int cgroup_parse_patterns(const char *text, struct text_list *patterns, struct error *err);

/* The caller frees the places. Where slurmds share a machine, those named for the host count. */
size_t cgroup_search(const struct cgroup_mounts *mounts, const struct text_list *patterns,
                     const char *host, struct watches *watches, struct cgroup_place **places);

/* Whether a child is a job. Its id is then set, or left empty for a SLUID, which does not tell. */
bool cgroup_name_is_job(const char *pattern, const char *name, char id[CGROUP_ID_BYTES]);

struct cgroup_child {
    char path[CGROUP_PATH_BYTES];
    const char *name;
    uint64_t inode;
};

typedef void cgroup_visitor(void *self, const struct cgroup_child *child);

/* Watches a group's folder, unless watches is NULL, and then visits the groups in it. */
void cgroup_each_child(const struct cgroup_mounts *mounts, enum hierarchy hierarchy,
                       const char *path, struct watches *watches, enum watch_purpose purpose,
                       cgroup_visitor *visit, void *self);
