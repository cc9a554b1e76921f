#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "source/cpu_list.h"
#include "source/host.h"

static const struct scheduler {
    const char *name, *job_variable, *cpus_variable;
} schedulers[] = {
    {"Slurm", "SLURM_JOB_ID", "SLURM_CPUS_ON_NODE"},
    {"PBS", "PBS_JOBID", "NCPUS"},
    {"LSF", "LSB_JOBID", NULL},
    {"Flux", "FLUX_JOB_ID", NULL},
    {"OAR", "OAR_JOB_ID", NULL},
};

static uint64_t number_in(const struct source_context *context, const char *variable)
{
    const char *text = variable ? source_getenv(context, variable) : NULL;
    uint64_t value;
    return text && text_scan_u64(&text, &value) && value <= UINT32_MAX ? value : 0;
}

/*
 * In cgroup v2 the files exist only where the controller is on, so the parents are tried too.
 * With `assigned`, only a set that Slurm wrote for the job counts, not one that it inherited.
 */
static unsigned cpus_of_cgroup(const struct sysroot *root, char *group, bool v2, bool assigned)
{
    const char *file = assigned ? "cpuset.cpus"
                       : v2     ? "cpuset.cpus.effective"
                                : "cpuset.effective_cpus";
    for (;;) {
        char list[4096];
        if (assigned && !strstr(group, "/job_") && !strstr(group, "/step_"))
            return 0;
        sysroot_read_text(root, list, sizeof list, "/sys/fs/cgroup%s%s/%s", v2 ? "" : "/cpuset",
                          group, file);
        if (list[0])
            return cpu_list_count(list);
        char *slash = strrchr(group, '/');
        if (!slash)
            return 0;
        *slash = '\0';
    }
}

static unsigned cpus_of_cpuset(const struct sysroot *root, bool assigned)
{
    char text[4096], *rest;
    sysroot_read_text(root, text, sizeof text, "/proc/self/cgroup");
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *group = strstr(line, ":/");
        if (!group)
            continue;
        *group++ = '\0';
        bool v2 = strcmp(line, "0:") == 0;
        unsigned count =
            v2 || strstr(line, "cpuset") ? cpus_of_cgroup(root, group, v2, assigned) : 0;
        if (count)
            return count;
    }
    return 0;
}

static unsigned cpus_of_affinity(void)
{
    cpu_set_t sets[8];
    if (sched_getaffinity(0, sizeof sets, sets) < 0)
        return 0;
    int count = CPU_COUNT_S(sizeof sets, sets);
    return count < sysconf(_SC_NPROCESSORS_ONLN) ? (unsigned)count : 0;
}

/* LSB_DJOB_NUMPROC counts all hosts' slots; LSB_MCPU_HOSTS is "n1 4 n2 8". */
static unsigned lsf_slots(const struct source_context *context, const char *host)
{
    const char *at = source_getenv(context, "LSB_MCPU_HOSTS");
    uint64_t slots;
    while (at && *(at += strspn(at, " "))) {
        const char *rest = text_after(at, host);
        at += strcspn(at, " ");
        if (!text_scan_u64(&at, &slots))
            break;
        if (rest && (*rest == ' ' || *rest == '.'))
            return (unsigned)slots;
    }
    return 0;
}

void host_find_allocation(const struct source_context *context, struct host_info *host)
{
    const struct scheduler *scheduler = schedulers;
    while (!source_getenv(context, scheduler->job_variable)) {
        if (++scheduler == schedulers + ARRAY_LENGTH(schedulers))
            return;
    }
    TEXT_COPY(host->scheduler, scheduler->name);

    /* A cpuset counts hardware threads, which some schedulers' figures leave out. */
    unsigned stated = (unsigned)number_in(context, scheduler->cpus_variable);
    if (strcmp(scheduler->name, "LSF") == 0)
        stated = lsf_slots(context, host->name);
    unsigned confined = cpus_of_cpuset(&context->root, false);
    if ((confined >= host->cpu_count && !cpus_of_cpuset(&context->root, true)) ||
        (stated && confined > 4 * stated))
        confined = 0; /* the whole node's, or all jobs' together */
    host->allocated_cpus = confined > stated ? confined : stated ? stated : cpus_of_affinity();
    if (host->allocated_cpus > host->cpu_count)
        host->allocated_cpus = host->cpu_count;

    uint64_t mib = number_in(context, "SLURM_MEM_PER_NODE");
    host->allocated_mem_bytes = (mib ? mib : number_in(context, "SLURM_MEM_PER_CPU") * stated)
                                << 20;
    host->shares_gpus = number_in(context, "SLURM_SHARDS_ON_NODE") ||
                        number_in(context, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
}
