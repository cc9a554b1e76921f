/* The SPANK hooks. All succeed whatever happens: a failure would drain the node or fail the job. */
#include <errno.h>
#include <slurm/spank.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin.h"
#include "slurm/all_nodes.h"
#include "slurm/job_file.h"
#include "slurm/say.h"
#include "slurm/summary.h"

#define HOOK(name) EXPORT int slurm_spank_##name(spank_t spank, int argc, char **argv)

struct plugin plugin;

static struct {
    pid_t pid;
    uint32_t id, task_count, forked, exited;
    uint32_t heir;     /* the last task that is left, to which Slurm books the energy */
    bool *has_exited;  /* of each task; may be NULL */
    int wants_summary; /* by the option: 1, -1, or 0 if it was not given */
} step;

void say(const char *format, ...)
{
    char line[sizeof(struct error) + 512];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    slurm_info("jobwatt: %s", line);
}

static void read_settings(int argc, char **argv, bool complains)
{
    struct error err;
    settings_init(&plugin.settings);
    for (int i = 0; i < argc; i++) {
        if (settings_take(&plugin.settings, argv[i], &err) < 0 && complains)
            slurm_error("jobwatt: in plugstack.conf, %s; it is passed over", err.text);
    }
}

static int take_option(int value, const char *argument, int is_remote)
{
    (void)value;
    bool wanted;
    if (settings_read_switch(argument ? argument : "", &wanted)) {
        step.wants_summary = wanted ? 1 : -1;
    } else if (!is_remote) {
        slurm_error("--energy-report must be yes or no");
        return -1;
    }
    return 0;
}

HOOK(init)
{
    static struct spank_option option = {
        "energy-report",
        "yes|no",
        "End a batch job's output with its energy, carbon and cost.",
        1,
        0,
        take_option};
    spank_context_t context = spank_context();
    read_settings(argc, argv, context == S_CTX_SLURMD);
    if (context == S_CTX_ALLOCATOR || context == S_CTX_REMOTE)
        spank_option_register(spank, &option);
    if (context == S_CTX_REMOTE)
        plugin.stage = STAGE_LAUNCH;
    step.pid = getpid();
    return 0;
}

static uint32_t job_id(spank_t spank)
{
    uint32_t id = 0;
    spank_get_item(spank, S_JOB_ID, &id);
    return id;
}

HOOK(job_prolog)
{
    read_settings(argc, argv, false);
    job_file_begin(plugin.settings.socket, job_id(spank), environ);
    return 0;
}

HOOK(job_epilog)
{
    read_settings(argc, argv, false);
    job_file_end(plugin.settings.socket, job_id(spank), environ);
    return 0;
}

static void add_variable(spank_t spank, struct link_packet *keys, const char *key, const char *name)
{
    char value[256];
    if (spank_getenv(spank, name, value, sizeof value) == ESPANK_SUCCESS)
        link_add(keys, key, value);
}

/* slurmstepd has overwritten these variables, or unset them, before any task could touch them. */
static void describe_step(spank_t spank, const struct link_packet *job, struct link_packet *keys)
{
    char text[24];
    uint16_t cpus = 0;
    uint64_t mib = 0;
    snprintf(text, sizeof text, "%u", step.id);
    link_add(keys, "step",
             step.id == SLURM_BATCH_SCRIPT       ? "batch"
             : step.id == SLURM_EXTERN_CONT      ? "extern"
             : step.id == SLURM_INTERACTIVE_STEP ? "interactive"
                                                 : text);
    if (spank_get_item(spank, S_JOB_ALLOC_MEM, &mib) == ESPANK_SUCCESS && mib <= UINT32_MAX)
        link_add_number(keys, "mem", mib << 20);
    if (step.id <= SLURM_MAX_NORMAL_STEP_ID) {
        spank_get_item(spank, S_JOB_NCPUS, &cpus);
        link_add_number(keys, "cpus", cpus);
        add_variable(spank, keys, "gpus", "SLURM_STEP_GPUS");
    }
    /* Where Slurm has no shards it leaves that variable alone, so under MPS it may be forged. */
    if (!link_get(job, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", text, sizeof text))
        add_variable(spank, keys, "shards", "SLURM_SHARDS_ON_NODE");
    link_add_lines(keys, job);
}

static enum stage follow(spank_t spank)
{
    struct follower *follower = &plugin.follower;
    struct link_packet job = {0};
    /* From 24.05 on, this hook can be run in a passing process, whose threads would die with it. */
    if (getpid() != step.pid) {
        say("steps cannot be followed with SlurmdParameters=contain_spank");
        return STAGE_LOST;
    }
    follower->settings = &plugin.settings;
    follower->job_id = job_id(spank);
    spank_get_item(spank, S_JOB_STEPID, &step.id);
    plugin.is_extern = step.id == SLURM_EXTERN_CONT;
    step.has_exited = calloc(step.task_count, sizeof *step.has_exited);
    step.heir = step.task_count - 1;
    int rc = job_file_read(plugin.settings.socket, follower->job_id, &job);
    /* With PrologFlags=RunInJob, the extern step starts first and then runs the Prolog. */
    follower->awaits_job = rc == -ENOENT && plugin.is_extern;
    if (rc < 0 && !follower->awaits_job) {
        say("the energy of job %u is unknown here, since its start was not seen (%s); has slurmd "
            "been restarted since plugstack.conf changed?",
            follower->job_id, strerror(-rc));
        return STAGE_LOST;
    }
    describe_step(spank, &job, &follower->keys);
    if ((rc = follower_start(follower)) < 0)
        say("cannot start a thread: %s", strerror(-rc));
    return rc < 0 ? STAGE_LOST : STAGE_FOLLOWED;
}

/*
 * After the last fork, the tasks wait to be let go and slurmstepd is root for good. So they inherit
 * nothing of ours, and the agent never sees the user's credentials.
 */
HOOK(task_post_fork)
{
    (void)argc;
    (void)argv;
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.task_count);
    step.task_count = step.task_count ? step.task_count : 1;
    if (++step.forked == step.task_count && plugin.stage == STAGE_LAUNCH)
        plugin.stage = follow(spank);
    return 0;
}

HOOK(task_exit)
{
    (void)argc;
    (void)argv;
    int task = -1;
    if (plugin.stage != STAGE_FOLLOWED)
        return 0;
    spank_get_item(spank, S_TASK_ID, &task);
    if (step.has_exited && task >= 0 && (uint32_t)task < step.task_count) {
        step.has_exited[task] = true;
        plugin.energy_heirs += step.has_exited[step.heir];
        while (step.heir && step.has_exited[step.heir])
            step.heir--;
    }
    if (++step.exited == step.task_count) {
        struct account account;
        follower_look(&plugin.follower, true, &account);
        follower_stop(&plugin.follower);
    }
    return 0;
}

static void print_summary(spank_t spank)
{
    struct account account;
    struct summary summary = {&account,
                              follower_look(&plugin.follower, false, &account),
                              plugin.follower.job_id,
                              "this node",
                              1,
                              NAN};
    char text[2048] = "";
    link_get(&plugin.follower.keys, "SLURMD_NODENAME", summary.node, sizeof summary.node);
    if (spank_getenv(spank, "SLURM_JOB_NUM_NODES", text, sizeof text) == ESPANK_SUCCESS)
        text_to_u64(text, &summary.node_count);
    /* Slurm's figure must be of the same parts as the summary's own. */
    if (summary.node_count > 1 && account.has_run && plugin.settings.components == ALL_COMPONENTS &&
        (plugin.settings.modelled || !account.modelled) && energy_is_ours_alone())
        summary.all_nodes_j =
            all_nodes_joules(&plugin.settings, summary.job_id, summary.node_count);
    FILE *out = fmemopen(text, sizeof text, "w");
    if (!out)
        return;
    summary_write(&summary, out);
    fclose(out);
    text[sizeof text - 1] = '\0';
    slurm_spank_log("%s", text);
}

HOOK(exit)
{
    (void)argc;
    (void)argv;
    if (spank_context() != S_CTX_REMOTE || plugin.stage != STAGE_FOLLOWED)
        return 0;
    follower_stop(&plugin.follower);
    if (step.id == SLURM_BATCH_SCRIPT &&
        (step.wants_summary ? step.wants_summary > 0 : plugin.settings.report))
        print_summary(spank);
    return 0;
}
