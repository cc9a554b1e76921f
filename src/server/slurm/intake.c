#include "server/slurm/intake.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/model.h"
#include "base/clock.h"
#include "server/store/jobs/jobs.h"

#define MOST_STEPS 50000 /* Slurm's MaxStepCount is 40,000 by default */
#define BATCH_JOBS 500
#define BATCH_NS (200 * NS_PER_MS)
#define MOST_UJ 1e19

struct batch {
    struct slurm_intake *intake;
    size_t jobs;
    int64_t began_ns;
    struct told_step steps[MOST_STEPS];
};

static int64_t to_ms(int64_t seconds)
{
    return seconds < 0 ? STORE_UNKNOWN : seconds * 1000;
}

static struct energy energy_of(double joules, enum basis basis)
{
    bool known = joules >= 0 && joules * 1e6 < MOST_UJ;
    return known ? (struct energy){(uint64_t)(joules * 1e6 + 0.5), basis} : (struct energy){0};
}

static struct told_usage usage_of(const struct sacct_use *use, const struct setting *settings)
{
    struct told_usage told = {ledger_no_usage, .gpu_util_pct = NAN,
                              .disowns_measured = settings[SLURM_NO_ENERGY].number != 0};
    if (use->cpu_ms >= 0 && use->cpu_ms < INT64_MAX / NS_PER_MS)
        told.usage.cpu_ns = (uint64_t)use->cpu_ms * NS_PER_MS;
    _Static_assert((uint64_t)SACCT_UNKNOWN == LEDGER_UNKNOWN, "unknown stays unknown");
    told.usage.read_bytes = (uint64_t)use->read_bytes;
    told.usage.write_bytes = (uint64_t)use->write_bytes;
    told.usage.mem_peak_bytes = (uint64_t)use->mem_peak_bytes;
    told.usage.gpu_mem_peak_bytes = (uint64_t)use->gpu_mem_peak_bytes;
    if (use->energy_j > 0 && !settings[SLURM_NO_ENERGY].number)
        told.unsplit = (struct energy){(uint64_t)use->energy_j * 1000000, BASIS_COUNTER};
    return told;
}

/* Returns the joules, or NAN if the job did not run or its CPUs are unknown. */
static double model(const struct sacct_use *use, const struct setting *settings,
                    struct energy parts[COMPONENT_COUNT])
{
    if (settings[SLURM_NO_MODEL].number || use->cpus <= 0 || use->elapsed_s < 0 ||
        (use->elapsed_s == 0 && use->start_s < 0))
        return NAN;
    double seconds = (double)use->elapsed_s, held_s = seconds * (double)use->cpus;
    double busy_s = (double)use->cpu_ms / 1000;
    double util = busy_s >= 0 && busy_s < held_s ? busy_s / held_s : 1;
    double joules[COMPONENT_COUNT] = {
        [COMPONENT_CPU] = model_cpu_w(settings[SLURM_CPU_WATTS].number, util) * held_s,
        [COMPONENT_DRAM] =
            use->mem_bytes > 0 ? DRAM_W_PER_BYTE * (double)use->mem_bytes * seconds : NAN,
        [COMPONENT_GPU] =
            use->gpus > 0 ? settings[SLURM_GPU_WATTS].number * (double)use->gpus * seconds : NAN,
        [COMPONENT_OTHER] = NAN,
    };
    double total = 0;
    for (size_t i = 0; i < COMPONENT_COUNT; i++) {
        parts[i] = energy_of(joules[i], BASIS_MODELLED);
        total += (double)parts[i].uj / 1e6;
    }
    return total;
}

static void facts_of(const struct sacct_job *job, const char *cluster, struct job_facts *facts)
{
    TEXT_COPY(facts->cluster, job->cluster[0] ? job->cluster : cluster);
    TEXT_COPY(facts->id, job->id);
    TEXT_COPY(facts->alias, job->alias);
    TEXT_COPY(facts->user, job->user);
    TEXT_COPY(facts->group, job->group);
    TEXT_COPY(facts->account, job->account);
    TEXT_COPY(facts->partition, job->partition);
    TEXT_COPY(facts->qos, job->qos);
    TEXT_COPY(facts->name, job->name);
    TEXT_COPY(facts->state, job->state);
    TEXT_COPY(facts->exit_code, job->exit_code);
    TEXT_COPY(facts->node_list, job->node_list);
    TEXT_COPY(facts->folder, job->folder);
    facts->restart = job->restart;
    facts->uid = job->uid;
    facts->gid = job->gid;
    facts->submit_ms = to_ms(job->submit_s);
    facts->start_ms = to_ms(job->use.start_s);
    facts->end_ms = to_ms(job->use.end_s);
    facts->elapsed_ms = to_ms(job->use.elapsed_s);
    facts->nodes = job->use.nodes;
    facts->cpus = job->use.cpus;
    facts->mem_bytes = job->use.mem_bytes;
    facts->gpus = job->use.gpus;
    facts->billing = job->billing;
}

static size_t list_steps(struct batch *batch, const struct sacct_job *job)
{
    size_t count = job->step_count < MOST_STEPS ? job->step_count : MOST_STEPS;
    for (size_t i = 0; i < count; i++) {
        const struct sacct_step *step = &job->steps[i];
        struct told_step *told = &batch->steps[i];
        TEXT_COPY(told->id, step->id);
        TEXT_COPY(told->name, step->name);
        TEXT_COPY(told->state, step->state);
        told->start_ms = to_ms(step->use.start_s);
        told->end_ms = to_ms(step->use.end_s);
        told->used = usage_of(&step->use, batch->intake->setup->settings);
    }
    return count;
}

static void take_problem(void *self, uint32_t line, const char *text)
{
    struct slurm_intake *intake = ((struct batch *)self)->intake;
    intake->problems++;
    intake->problem(intake->self, line, text);
}

static void take_remark(void *self, const char *text)
{
    const struct slurm_intake *intake = ((struct batch *)self)->intake;
    if (intake->remark)
        intake->remark(intake->self, text);
}

static void put_job(struct batch *batch, const struct sacct_job *job)
{
    struct slurm_intake *intake = batch->intake;
    struct job_facts facts = job_no_facts;
    facts_of(job, intake->setup->cluster, &facts);
    struct told_usage used = usage_of(&job->use, intake->setup->settings);
    double modelled_j =
        used.unsplit.basis ? NAN : model(&job->use, intake->setup->settings, used.usage.energy);
    struct error refusal;
    if (store_put_attempt(intake->store, &facts, &used, batch->steps, list_steps(batch, job),
                          &refusal) < 0) {
        take_problem(batch, job->line, refusal.text);
        return;
    }
    if (job->step_count > MOST_STEPS) {
        error_format(&refusal,
                     "job %s has more steps than the limit of %d; the rest count in its totals, "
                     "but are not listed",
                     job->id, MOST_STEPS);
        take_problem(batch, job->line, refusal.text);
    }
    intake->jobs++;
    if (used.unsplit.basis) {
        intake->measured++;
        intake->measured_j += (double)job->use.energy_j;
    } else if (!isnan(modelled_j)) {
        intake->modelled++;
        intake->modelled_j += modelled_j;
    }
}

static int take_job(void *self, const struct sacct_job *job, struct error *err)
{
    struct batch *batch = self;
    struct slurm_intake *intake = batch->intake;
    if (intake->stopping && *intake->stopping)
        return error_set(err, -ECANCELED, "the server is stopping");
    if (intake->skips_waiting && job->use.start_s < 0 && job->use.end_s < 0)
        return 0;
    if (batch->jobs++ == 0) {
        store_begin(intake->store);
        batch->began_ns = clock_monotonic_ns();
    }
    put_job(batch, job);
    if (batch->jobs < BATCH_JOBS && clock_monotonic_ns() - batch->began_ns < BATCH_NS)
        return 0;
    batch->jobs = 0;
    return store_commit(intake->store, err);
}

int slurm_intake_read(struct slurm_intake *intake, const char *text,
                      const struct sacct_options *options, struct error *err)
{
    struct batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return error_no_memory(err);
    batch->intake = intake;
    struct sacct_visitor visitor = {take_job, take_problem, take_remark, batch};
    int rc = sacct_read(text, options, &visitor, err);
    if (batch->jobs && rc < 0)
        store_rollback(intake->store);
    else if (batch->jobs)
        rc = store_commit(intake->store, err);
    free(batch);
    return rc;
}
