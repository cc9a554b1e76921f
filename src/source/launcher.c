#include "source/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/textfile.h"

#define MAX_RANKS (1U << 30)
#define HYDRA_DEPTH 16

/* Launchers nest and their variables are inherited, so the innermost comes first. */
static const struct kind {
    const char *name, *rank, *size, *local_size;
    const char *ids[3]; /* the first names the launch; all go into the key */
    bool repeats;
} kinds[] = {
    {"torchrun",
     "RANK",
     "WORLD_SIZE",
     "LOCAL_WORLD_SIZE",
     {"MASTER_PORT", "MASTER_ADDR", "TORCHELASTIC_RUN_ID"},
     true},
    {"openmpi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"},
     true},
    {"mpich", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {NULL}, true},
    {"mpich", "PMI_ID", "PMI_SIZE", "MPI_LOCALNRANKS", {NULL}, true},
    {"pals", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", {"PALS_APID"}, false},
    {"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, {"FLUX_JOB_ID"}, false},
    {"slurm",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     NULL,
     {"SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     false},
    {"pmix", "PMIX_RANK", "PMI_SIZE", NULL, {"PMIX_NAMESPACE"}, true},
    {"pmi", "PMI_RANK", "PMI_SIZE", NULL, {"PMI_JOBID"}, true},
    /* pbsdsh gives no rank; Torque numbers its slots, and PBS Pro its nodes. */
    {"pbs", "PBS_VNODENUM", NULL, NULL, {"PBS_JOBID"}, true},
    {"pbs", "PBS_NODENUM", NULL, NULL, {"PBS_JOBID"}, true},
};

static bool number_in(const struct source_context *context, const char *variable, unsigned *number)
{
    const char *text = variable ? source_getenv(context, variable) : NULL;
    uint64_t value;
    if (!text || !text_to_u64(text, &value) || value > UINT32_MAX)
        return false;
    *number = (unsigned)value;
    return true;
}

static bool is_kind(const struct kind *kind, const char *name)
{
    return strcmp(kind->name, name) == 0;
}

static bool in_slurm_step(const struct source_context *context)
{
    unsigned step;
    return source_getenv(context, "SLURM_JOB_ID") && number_in(context, "SLURM_STEP_ID", &step) &&
           step < SLURM_FIRST_SPECIAL_STEP;
}

/* Some variables are also set by others: srun's plugins set PMI's and PALS's, and users set RANK.
 */
static bool is_confirmed(const struct source_context *context, const struct kind *kind,
                         unsigned rank)
{
    unsigned other;
    if (is_kind(kind, "torchrun"))
        return source_getenv(context, "TORCHELASTIC_RUN_ID") ||
               (source_getenv(context, "LOCAL_RANK") && !in_slurm_step(context) &&
                !source_getenv(context, "OMPI_COMM_WORLD_RANK"));
    if (is_kind(kind, "mpich"))
        return source_getenv(context, "MPI_LOCALNRANKS");
    if (is_kind(kind, "pals"))
        return !in_slurm_step(context) || !number_in(context, "SLURM_PROCID", &other) ||
               other != rank;
    if (is_kind(kind, "slurm"))
        return in_slurm_step(context);
    if (is_kind(kind, "pbs")) /* the job's script is task 1 */
        return number_in(context, "PBS_TASKNUM", &other) && other != 1;
    return true;
}

/* "srun --pty -n 4 bash" is task 0 of 4, but what is typed there is no rank of anything. */
static bool is_typed_in_slurm_shell(const struct source_context *context)
{
    unsigned task;
    if (!source_getenv(context, "SLURM_PTY_PORT") || !number_in(context, "SLURM_TASK_PID", &task))
        return false;
    /* Only an interactive shell gives each command a process group of its own. */
    return getsid((pid_t)task) == (pid_t)task && getpgrp() != (pid_t)task;
}

/* A script that was submitted from a step has that step's variables, but its own task's pid. */
static bool is_in_batch_script(const struct source_context *context)
{
    char text[1024];
    unsigned task;
    struct process_stat stat;
    if (!number_in(context, "SLURM_TASK_PID", &task))
        return false;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%u/stat", task);
    if (!process_stat_parse(text, &stat))
        return false;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/cmdline", stat.parent);
    return text_after(text, "slurmstepd: [") && strstr(text, ".batch]");
}

/* Hydra exports no id, but all of a launch's proxies are told one address to report to. */
static void find_control_port(char *address, size_t size)
{
    pid_t pid = getppid();
    for (int depth = 0; depth < HYDRA_DEPTH && pid > 1; depth++) {
        static const char flag[] = "--control-port";
        char text[4096];
        int fd = sysroot_open(&sysroot_own, "/proc/%d/cmdline", pid);
        ssize_t length = fd < 0 ? -1 : sysroot_pread_text(fd, text, sizeof text);
        if (fd >= 0)
            close(fd);
        const char *at = length > 0 ? memmem(text, (size_t)length, flag, sizeof flag) : NULL;
        if (at && strstr(text, "pmi_proxy")) {
            text_copy(address, size, at + sizeof flag);
            return;
        }
        struct process_stat stat;
        sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/stat", pid);
        pid = process_stat_parse(text, &stat) ? stat.parent : 0;
    }
}

/* This node's entry in a list such as "4(x2),3". */
static unsigned slurm_local_size(const struct source_context *context)
{
    const char *at = source_getenv(context, "SLURM_STEP_TASKS_PER_NODE");
    unsigned node;
    uint64_t tasks, passed = 0;
    while (at && number_in(context, "SLURM_NODEID", &node) && text_scan_u64(&at, &tasks)) {
        uint64_t repeats = 1;
        const char *count = text_after(at, "(x");
        if (count)
            text_scan_u64(&count, &repeats);
        if ((passed += repeats) > node)
            return (unsigned)tasks;
        at = strchr(at, ',');
        at += at != NULL;
    }
    return 0;
}

static const char *or_empty(const struct source_context *context, const char *variable)
{
    const char *text = variable ? source_getenv(context, variable) : NULL;
    return text ? text : "";
}

static void identify(const struct source_context *context, const struct kind *kind,
                     struct launcher *launcher)
{
    char id[96];
    TEXT_COPY(id, or_empty(context, kind->ids[0]));
    if (is_kind(kind, "mpich"))
        find_control_port(id, sizeof id);
    const char *job = source_job_id(context);
    const char *parts[] = {kind->name,
                           job ? job : "",
                           id,
                           or_empty(context, kind->ids[1]),
                           or_empty(context, kind->ids[2]),
                           or_empty(context, "TORCHELASTIC_RESTART_COUNT")};
    uint64_t hash = launcher->size;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        hash = text_hash(hash, parts[i]);
    snprintf(launcher->key, sizeof launcher->key, "%s-%016" PRIx64, kind->name, hash);
    /* Open MPI makes up a 128-bit number for each launch. */
    launcher->key_repeats = kind->repeats && !(is_kind(kind, "openmpi") && parts[4][0]);

    const char *port = strrchr(id, ':');
    if (is_kind(kind, "slurm"))
        snprintf(launcher->run_id, sizeof launcher->run_id, "%s.%s", parts[1], id);
    else if (job)
        TEXT_COPY(launcher->run_id, job);
    else
        snprintf(launcher->run_id, sizeof launcher->run_id, "%s%s%s", kind->name, id[0] ? "-" : "",
                 port ? port + 1 : id);
}

bool launcher_find(const struct source_context *context, struct launcher *launcher)
{
    *launcher = (struct launcher){0};
    const struct kind *kind = kinds;
    while (!number_in(context, kind->rank, &launcher->rank) ||
           !is_confirmed(context, kind, launcher->rank)) {
        if (++kind == kinds + ARRAY_LENGTH(kinds))
            return false;
    }
    bool from_srun = is_kind(kind, "slurm") || is_kind(kind, "pmix") || is_kind(kind, "pmi");
    if (from_srun && launcher->rank == 0 && is_typed_in_slurm_shell(context))
        return false;
    if (is_kind(kind, "slurm") && is_in_batch_script(context))
        return false;
    launcher->name = kind->name;
    launcher->is_mpi = is_kind(kind, "openmpi") || is_kind(kind, "mpich");
    number_in(context, kind->size, &launcher->size);
    number_in(context, kind->local_size, &launcher->local_size);
    if (is_kind(kind, "slurm")) {
        if (!launcher->size)
            number_in(context, "SLURM_NTASKS", &launcher->size);
        launcher->local_size = slurm_local_size(context);
        launcher->hosts = source_getenv(context, "SLURM_STEP_NODELIST");
    }
    if (launcher->size > MAX_RANKS || launcher->rank >= launcher->size)
        launcher->size = 0;
    identify(context, kind, launcher);
    return launcher->size != 1;
}

static unsigned distinct_lines(const char *path)
{
    char *text, *rest;
    size_t length;
    if (!path || textfile_read(path, 16U << 20, &text, &length, NULL) < 0)
        return 0;
    unsigned count = 0;
    const char *last = "";
    for (char *line = strtok_r(text, "\n", &rest); line;
         last = line, line = strtok_r(NULL, "\n", &rest))
        count += strcmp(line, last) != 0;
    free(text);
    return count;
}

unsigned launcher_allocated_nodes(const struct source_context *context)
{
    unsigned nodes;
    if (number_in(context, "SLURM_JOB_NUM_NODES", &nodes) ||
        number_in(context, "SLURM_NNODES", &nodes) || number_in(context, "FLUX_JOB_NNODES", &nodes))
        return nodes;
    const char *file = source_getenv(context, "PBS_NODEFILE");
    return distinct_lines(file ? file : source_getenv(context, "LSB_DJOB_HOSTFILE"));
}
