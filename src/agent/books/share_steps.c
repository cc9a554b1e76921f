/* The steps' parts of their job's energy. */
#include <string.h>

#include "agent/books/announced.h"

static bool is_script(const struct job_step *step)
{
    return !steps_is_numbered(step->total.id) && strcmp(step->total.id, "extern") != 0;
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
