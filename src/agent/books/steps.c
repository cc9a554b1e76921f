/* A job's steps: finding them, asking their processes, and their parts of the job's energy. */
#include <string.h>

#include "agent/books/announced.h"
#include "agent/log.h"

#define MAX_TRIES 12
#define FIRST_RETRY_NS (20 * NS_PER_MS)
#define STUCK_NS (30 * NS_PER_S)
/* Slurm's plugin asks every 5 s. Time in which the agent itself was away does not count. */
#define QUIET_NS (60 * NS_PER_S)
#define LONGEST_TICK_NS (25 * NS_PER_S)

const struct cgroup_findings *inquiry_ask(struct inquiry *inquiry, const struct books *books,
                                          struct interval *interval, const struct job *job,
                                          const struct cgroup *group)
{
    bool is_new = !inquiry->probe;
    if (is_new && interval->end_ns < inquiry->due_ns)
        return NULL;
    if (is_new) {
        bool is_slurms = !job->cgroup->parent->pattern;
        inquiry->probe =
            cgroup_probe_start(group, &books->tree.mounts, is_slurms ? job->record.id : NULL,
                               &books->settings->profiling);
        inquiry->due_ns = inquiry->tries < MAX_TRIES
                              ? interval->end_ns + (FIRST_RETRY_NS << inquiry->tries++)
                              : NOT_YET;
        inquiry->began_ns = interval->end_ns;
    }
    if (!inquiry->probe)
        return NULL;
    int64_t before_ns = clock_monotonic_ns();
    const struct cgroup_findings *found =
        cgroup_probe_wait(inquiry->probe, is_new ? interval->probe_patience_ns : 0);
    interval->probe_patience_ns -= clock_monotonic_ns() - before_ns;
    if (!found && interval->end_ns - inquiry->began_ns > STUCK_NS)
        log_once("a job's processes are stuck, so its environment cannot be read");
    return found;
}

void inquiry_close(struct inquiry *inquiry)
{
    cgroup_probe_release(inquiry->probe);
    inquiry->probe = NULL;
}

static bool is_script(const struct job_step *step)
{
    return !steps_is_numbered(step->total.id) && strcmp(step->total.id, "extern") != 0;
}

static void learn_from(struct books *books, struct interval *interval, struct job *job,
                       struct job_step *step)
{
    struct inquiry *inquiry = step ? &step->inquiry : &job->inquiry;
    const struct cgroup_findings *found = inquiry_ask(
        inquiry, books, interval, job, step ? &step->cgroup->group : &job->cgroup->group);
    if (!found)
        return;
    if (found->uid.valid && !job->record.verified && !job->cgroup->uid.valid)
        job->record.uid = found->uid.raw;
    if (found->user[0] && !job->record.verified)
        TEXT_COPY(job->record.user, found->user);
    if (found->has_environment) {
        job_describe(job, &found->variables, false, books->settings->host.name);
        if (step && !step->is_announced &&
            link_get(&found->variables, "SLURM_STEP_GPUS", step->gpu_list, sizeof step->gpu_list))
            job->generation = 0;
        inquiry->due_ns = NOT_YET;
        job->has_answered = true;
        job->profilers_asked |= found->profilers_asked;
    }
    inquiry_close(inquiry);
}

static void adopt(const struct interval *interval, struct job *job, struct cgroup_step *group)
{
    struct job_step *step = job->steps;
    while (step && (step->cgroup || strcmp(step->total.id, group->id) != 0))
        step = step->next;
    if (!step && (step = job_add_step(job, group->id))) {
        step->from_ns = group_birth_ns(&group->group, interval);
        step->total.start_ms = interval_unix_ms(interval, step->from_ns);
    }
    if (!step)
        return;
    step->until_ns = NOT_YET;
    step->total.end_ms = LEDGER_UNKNOWN;
    step->cgroup = group;
    group->owner = step;
}

void step_end(struct job_step *step, const struct interval *interval, int64_t time_ns)
{
    step->until_ns = interval_clamp(interval, time_ns);
    uint64_t end_ms = interval_unix_ms(interval, step->until_ns);
    step->total.end_ms = end_ms > step->total.start_ms ? end_ms : step->total.start_ms;
}

ON_TICK static void end_steps(const struct interval *interval, struct job *job)
{
    for (struct job_step **link = &job->steps, *step; (step = *link);) {
        step->quiet_ns += interval->span_ns < LONGEST_TICK_NS ? interval->span_ns : LONGEST_TICK_NS;
        if (step->is_announced && step->quiet_ns > QUIET_NS) {
            step->is_announced = false;
            step->went_quiet = true;
        }
        if (step->until_ns == NOT_YET &&
            ((!step->cgroup && !step->is_announced) || job->until_ns != NOT_YET))
            step_end(step, interval, job->until_ns);
        if (step->until_ns != NOT_YET && interval->begin_ns - step->until_ns > LINGER_NS) {
            *link = step->next;
            step_destroy(step);
        } else {
            link = &step->next;
        }
    }
}

ON_TICK void steps_update(struct books *books, struct interval *interval, struct job *job)
{
    for (struct job_step *step = job->steps; step; step = step->next) {
        if (step->cgroup && (step->until_ns != NOT_YET || step->cgroup->group.gone)) {
            step->cgroup = NULL;
            step->is_announced = false;
        }
    }
    bool has_group = job->cgroup && !job->cgroup->group.gone;
    for (struct cgroup_step *group = has_group ? job->cgroup->steps : NULL; group;
         group = group->next) {
        if (!group->owner && !group->group.gone)
            adopt(interval, job, group);
        if (group->owner && !group->group.gone)
            learn_from(books, interval, job, group->owner);
    }
    if (has_group && !job->cgroup->steps && !job->record.verified)
        learn_from(books, interval, job, NULL);
    end_steps(interval, job);
}

/* The job's CPU time that no step shows is that of the steps whose groups have gone. */
ON_TICK static size_t measure_steps(const struct interval *interval, struct job *job)
{
    uint64_t unseen_ns = known_or_zero(job->now.cpu_ns), gone = 0;
    size_t count = 0;
    for (struct job_step *step = job->steps; step; step = step->next, count++) {
        struct ledger_usage *now = &step->now;
        *now = ledger_no_usage;
        int64_t from_ns = step->from_ns > job->from_ns ? step->from_ns : job->from_ns;
        if (!(now->run_ns = (uint64_t)interval_overlap_ns(interval, from_ns, step->until_ns)))
            continue;
        gone += !step->cgroup;
        if (step->cgroup)
            usage_from_group(now, &step->cgroup->group);
        uint64_t seen_ns = known_or_zero(now->cpu_ns);
        unseen_ns -= seen_ns < unseen_ns ? seen_ns : unseen_ns;
    }
    for (struct job_step *step = job->steps; gone && step; step = step->next) {
        if (step->now.run_ns && !step->cgroup && job->now.cpu_ns != LEDGER_UNKNOWN)
            unseen_ns -= step->now.cpu_ns = unseen_ns / gone--;
    }
    return count;
}

/* Sets each step's part of one component, from the weights in interval->used. */
ON_TICK static void hand_out(const struct interval *interval, struct job *job, size_t count,
                             enum component component, struct energy energy, uint64_t whole)
{
    if (!energy.basis)
        return;
    memset(interval->shares, 0, count * sizeof *interval->shares);
    divide_by_weight(energy.uj, interval->used, count, whole, interval->shares);
    const uint64_t *share = interval->shares;
    for (struct job_step *step = job->steps; step; step = step->next, share++) {
        if (!step->now.run_ns ||
            (component == COMPONENT_GPU && !interval->used[share - interval->shares]))
            continue;
        energy_add(&step->now.energy[component], (struct energy){*share, energy.basis});
        step->now.gap_ns[component] =
            divide_portion(job->now.gap_ns[component], 0, step->now.run_ns, job->now.run_ns);
    }
}

/* A GPU goes to the steps that name it, and otherwise to the job's script. */
static void hand_out_gpu(const struct interval *interval, struct job *job, size_t count,
                         size_t index)
{
    const struct ledger_gpu *gpu = &job->holdings[index].now;
    uint64_t named_ns = 0, *weight = interval->used, bit = index < 64 ? UINT64_C(1) << index : 0;
    for (const struct job_step *step = job->steps; step; step = step->next)
        named_ns += *weight++ = step->holdings & bit ? step->now.run_ns : 0;
    uint64_t rest_ns = named_ns < job->now.run_ns ? job->now.run_ns - named_ns : 0;
    weight = interval->used;
    for (struct job_step *step = job->steps; step; step = step->next, weight++) {
        if (!*weight && is_script(step))
            *weight = step->now.run_ns < rest_ns ? step->now.run_ns : rest_ns;
        if (*weight)
            ledger_raise(&step->now.gpu_mem_peak_bytes, gpu->mem_peak_bytes);
    }
    hand_out(interval, job, count, COMPONENT_GPU, gpu->energy, job->now.run_ns);
}

/* With no CPU time to go by, a step gets the part of the job's CPUs that it holds. */
static void weigh_by_cpus(const struct interval *interval, const struct job *job)
{
    uint64_t rest_ns = job->now.run_ns, *weight = interval->used, cpus = job->record.cpus;
    for (const struct job_step *step = job->steps; step; step = step->next, weight++) {
        *weight = steps_is_numbered(step->total.id) ? step->now.run_ns : 0;
        if (step->cpus && step->cpus < cpus && cpus != LEDGER_UNKNOWN)
            *weight = divide_portion(*weight, 0, step->cpus, cpus);
        rest_ns -= *weight < rest_ns ? *weight : rest_ns;
    }
    weight = interval->used;
    for (const struct job_step *step = job->steps; step; step = step->next, weight++) {
        if (is_script(step))
            *weight = step->now.run_ns < rest_ns ? step->now.run_ns : rest_ns;
    }
}

ON_TICK void share_steps(const struct interval *interval, struct job *job)
{
    if (!job->steps)
        return;
    const struct energy *energy = job->now.energy;
    size_t count = measure_steps(interval, job), i = 0;
    uint64_t cpu_ns = 0, memory = 0;
    for (const struct job_step *step = job->steps; step; step = step->next) {
        cpu_ns += known_or_zero(step->now.cpu_ns);
        memory += known_or_zero(step->now.mem_kib_s);
    }
    for (const struct job_step *step = job->steps; step; step = step->next)
        interval->used[i++] = known_or_zero(step->now.cpu_ns);
    if (!cpu_ns)
        weigh_by_cpus(interval, job);
    uint64_t whole = cpu_ns ? known_or_zero(job->now.cpu_ns) : job->now.run_ns;
    hand_out(interval, job, count, COMPONENT_CPU, energy[COMPONENT_CPU], whole);
    hand_out(interval, job, count, COMPONENT_OTHER, energy[COMPONENT_OTHER], whole);
    i = 0;
    for (const struct job_step *step = job->steps; memory && step; step = step->next)
        interval->used[i++] = known_or_zero(step->now.mem_kib_s);
    hand_out(interval, job, count, COMPONENT_DRAM, energy[COMPONENT_DRAM], memory ? 0 : whole);
    for (i = 0; i < job->holding_count; i++)
        hand_out_gpu(interval, job, count, i);
}
