#include "source/cgroup/probe.h"

#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "source/cgroup/layout.h"
#include "source/errand.h"
#include "source/proc_file.h"

#define MAX_RUNNING 16
#define MAX_GROUPS 64
#define MAX_PROCESSES 16
#define MAX_ENVIRONMENT_BYTES (2U << 20)

struct cgroup_probe {
    struct errand errand;
    struct cgroup_findings findings;
    struct cgroup_mounts mounts;
    struct profiler_policy policy;
    enum hierarchy hierarchy;
    bool v1, is_slurms;
    char path[CGROUP_PATH_BYTES], job_id[CGROUP_ID_BYTES];
    unsigned groups, processes;
};

static atomic_int running;

static void read_title(struct cgroup_probe *probe, unsigned pid)
{
    char title[64];
    sysroot_read_text(probe->mounts.root, title, sizeof title, "/proc/%u/cmdline", pid);
    const char *at = text_after(title, "slurmstepd: [");
    uint64_t id;
    if (at && text_scan_u64(&at, &id) && *at == '.')
        snprintf(probe->findings.title_job_id, sizeof probe->findings.title_job_id, "%llu",
                 (unsigned long long)id);
}

/* Gives the profilers that they ask for. */
static unsigned keep_variables(FILE *file, struct cgroup_probe *probe)
{
    unsigned asked = 0;
    /* A batch script keeps the variables of the step that it was submitted from. */
    bool is_script = probe->is_slurms && strstr(probe->path, "/step_batch");
    char entry[LINK_VALUE_BYTES + 64];
    size_t length = 0, total = 0;
    for (int byte = 0; byte != EOF && total < MAX_ENVIRONMENT_BYTES; total++) {
        if ((byte = getc_unlocked(file)) > 0) {
            entry[length] = (char)byte;
            length += length < sizeof entry - 1;
            continue;
        }
        entry[length] = '\0';
        length = 0;
        if (!is_script || !text_after(entry, "SLURM_STEP_"))
            link_add_variable(&probe->findings.variables, entry);
        asked |= profiler_asked_by(&probe->policy, entry);
    }
    return asked;
}

static void read_environment(struct cgroup_probe *probe, unsigned pid)
{
    struct cgroup_findings *findings = &probe->findings;
    char text[1024], id[CGROUP_ID_BYTES];
    sysroot_read_text(probe->mounts.root, text, sizeof text, "/proc/%u/status", pid);
    struct reading uid = {0};
    uid.valid = proc_file_field(text, "Uid:", &uid.raw);
    /* Slurm's own helpers run as root. */
    if (!findings->uid.valid || !findings->uid.raw)
        findings->uid = (struct reading){uid.raw, uid.valid && uid.raw};

    FILE *file = sysroot_stream(probe->mounts.root, "/proc/%u/environ", pid);
    if (!file)
        return;
    unsigned asked = keep_variables(file, probe);
    fclose(file);
    bool has_id = link_get(&findings->variables, "SLURM_JOB_ID", id, sizeof id);
    const char *kept = findings->variables.text;
    /* Until it starts the task, slurmstepd's child has slurmd's environment. */
    if (!probe->is_slurms)
        findings->has_environment = kept[0] || asked;
    else if (has_id && probe->job_id[0])
        findings->has_environment = strcmp(id, probe->job_id) == 0;
    else
        findings->has_environment = strstr(kept, "SLURM_JOB_") || strstr(kept, "SLURM_STEP_");
    findings->profilers_asked = findings->has_environment ? asked : 0;
    if (!findings->has_environment)
        findings->variables = (struct link_packet){0};
    else if (uid.valid)
        findings->uid = uid;
}

static void visit(void *self, const struct cgroup_child *child)
{
    struct cgroup_probe *probe = self;
    struct cgroup_findings *findings = &probe->findings;
    char list[256];
    if (++probe->groups > MAX_GROUPS)
        return;
    findings->looked |=
        sysroot_read_text(probe->mounts.root, list, sizeof list, "/sys/fs/cgroup/%s%s/cgroup.procs",
                          probe->mounts.folders[probe->hierarchy], child->path) == 0;
    bool is_slurms = strcmp(child->name, "slurm") == 0 && !strstr(child->path, "/user/");
    uint64_t pid;
    /* The buffer's end may cut a number short. */
    for (const char *at = list; text_scan_u64(&at, &pid) && at < list + sizeof list - 2;
         at += *at == '\n') {
        findings->found_process = true;
        if (is_slurms && !findings->title_job_id[0])
            read_title(probe, (unsigned)pid);
        if (!is_slurms && !findings->has_environment && probe->processes++ < MAX_PROCESSES)
            read_environment(probe, (unsigned)pid);
    }
    cgroup_each_child(&probe->mounts, probe->hierarchy, child->path, NULL, 0, visit, probe);
}

/* The name that the processes give is taken unless it is somebody else's. This may ask LDAP. */
static void name_owner(struct cgroup_findings *findings)
{
    char text[4096], *name = findings->user;
    struct passwd entry, *found = NULL;
    if (!link_get(&findings->variables, "SLURM_JOB_USER", name, sizeof findings->user))
        link_get(&findings->variables, "USER", name, sizeof findings->user);
    if (!name[0] || !findings->uid.valid || !findings->uid.raw ||
        getpwnam_r(name, &entry, text, sizeof text, &found) != 0 || !found ||
        found->pw_uid == findings->uid.raw)
        return;
    if (getpwuid_r((uid_t)findings->uid.raw, &entry, text, sizeof text, &found) == 0 && found)
        TEXT_COPY(findings->user, found->pw_name);
    else
        name[0] = '\0';
}

static void work(struct errand *errand)
{
    struct cgroup_probe *probe = (struct cgroup_probe *)errand;
    struct cgroup_child top = {.name = ""};
    memcpy(top.path, probe->path, sizeof top.path);
    for (probe->hierarchy = probe->v1;
         probe->hierarchy < (probe->v1 ? HIERARCHY_BLKIO : 1) && !probe->findings.found_process;
         probe->hierarchy++) {
        if (probe->mounts.folders[probe->hierarchy])
            visit(probe, &top);
    }
    name_owner(&probe->findings);
    running--;
}

static void release(struct errand *errand)
{
    free(errand);
}

struct cgroup_probe *cgroup_probe_start(const struct cgroup *group,
                                        const struct cgroup_mounts *mounts, const char *slurm_id,
                                        const struct profiler_policy *policy)
{
    struct cgroup_probe *probe = running < MAX_RUNNING ? calloc(1, sizeof *probe) : NULL;
    if (!probe)
        return NULL;
    probe->mounts = *mounts;
    probe->policy = *policy;
    probe->v1 = group->v1;
    snprintf(probe->path, sizeof probe->path, "%s", group->path);
    probe->is_slurms = slurm_id;
    TEXT_COPY(probe->job_id, slurm_id ? slurm_id : "");
    errand_init(&probe->errand, work, release);
    running++;
    if (errand_start(&probe->errand))
        return probe;
    running--;
    free(probe);
    return NULL;
}

const struct cgroup_findings *cgroup_probe_wait(struct cgroup_probe *probe, int64_t patience_ns)
{
    return errand_wait(&probe->errand, patience_ns) ? &probe->findings : NULL;
}

void cgroup_probe_release(struct cgroup_probe *probe)
{
    if (probe)
        errand_abandon(&probe->errand);
}
