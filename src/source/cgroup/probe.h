/*
 * What a group's processes tell of their job. Reading another process's memory waits for as long as
 * that process is stuck, on a dead file system say, so each probe has a thread of its own.
 */
#pragma once

#include "channel/profiler.h"
#include "source/agent_link.h"
#include "source/cgroup/group.h"

struct cgroup_findings {
    bool looked, found_process; /* whether any list of processes could be read, and had one */
    char title_job_id[24];      /* from slurmstepd's title, which users cannot change */
    struct reading uid;         /* of the process whose environment this is */
    char user[64];              /* as they give it, unless that is another user's name */
    bool has_environment;
    struct link_packet variables; /* the user's to choose */
    unsigned profilers_asked;
};

struct cgroup_probe;

/*
 * The id is NULL for other schedulers' jobs, and empty if it is still to be found. Gives NULL while
 * too many probes are stuck.
 */
struct cgroup_probe *cgroup_probe_start(const struct cgroup *group,
                                        const struct cgroup_mounts *mounts, const char *slurm_id,
                                        const struct profiler_policy *policy);

/* NULL if it has not finished in that time. */
const struct cgroup_findings *cgroup_probe_wait(struct cgroup_probe *probe, int64_t patience_ns);

/* Does not wait. Takes NULL. */
void cgroup_probe_release(struct cgroup_probe *probe);
