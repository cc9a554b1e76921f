/* A job's figures from those of its steps. */
#include <string.h>

#include "format/sacct/rows.h"

static void raise_to(int64_t *peak, int64_t value)
{
    if (value > *peak)
        *peak = value;
}

static void add_known(int64_t *sum, int64_t term)
{
    if (term >= 0 && __builtin_add_overflow(*sum < 0 ? 0 : *sum, term, sum))
        *sum = SACCT_UNKNOWN;
}

/*
 * Each step counts the energy of its nodes while it ran, so steps are not parts of a whole. The
 * extern step spans all of the job. Without it, the batch step spans the first node, and the job's
 * own row is the sum of the others, which counts twice where they overlap.
 */
static void settle_energy(struct sacct_job *job)
{
    int64_t outer = SACCT_UNKNOWN, batch = SACCT_UNKNOWN, largest = SACCT_UNKNOWN;
    int64_t launched = SACCT_UNKNOWN, busy_until_s = SACCT_UNKNOWN;
    bool overlap = false;
    for (size_t i = 0; i < job->step_count; i++) {
        const struct sacct_step *step = &job->steps[i];
        raise_to(&largest, step->use.energy_j);
        if (strcmp(step->id, "extern") == 0) {
            outer = step->use.energy_j;
        } else if (strcmp(step->id, "batch") == 0 || strcmp(step->id, "interactive") == 0) {
            batch = step->use.energy_j;
        } else if (step->use.energy_j > 0 && step->use.start_s >= 0) {
            overlap |= step->use.start_s < busy_until_s;
            raise_to(&busy_until_s, step->use.end_s);
            add_known(&launched, step->use.energy_j);
        }
    }
    int64_t *joules = &job->use.energy_j;
    if (outer > 0 || (overlap && batch > 0 && job->use.nodes == 1)) {
        *joules = largest;
        return;
    }
    job->energy_in_doubt = overlap || (*joules <= batch && launched < 0 && job->use.nodes > 1);
    if (*joules < 0 && !overlap)
        *joules = launched;
    raise_to(joules, largest);
}

void sacct_add_up(struct sacct_job *job)
{
    struct sacct_use *use = &job->use;
    int64_t cpu_ms = SACCT_UNKNOWN, undivided = SACCT_UNKNOWN;
    if (job->step_count)
        use->read_bytes = use->write_bytes = SACCT_UNKNOWN;
    for (size_t i = 0; i < job->step_count; i++) {
        const struct sacct_step *step = &job->steps[i];
        add_known(&cpu_ms, step->use.cpu_ms);
        add_known(&use->read_bytes, step->use.read_bytes);
        add_known(&use->write_bytes, step->use.write_bytes);
        raise_to(&use->mem_peak_bytes, step->use.mem_peak_bytes);
        raise_to(&use->gpu_mem_peak_bytes, step->use.gpu_mem_peak_bytes);
        if (step->use.gpu_mem_peak_bytes < 0)
            raise_to(&undivided, step->task_gpu_mem_bytes);
    }
    if (use->cpu_ms < 0)
        use->cpu_ms = cpu_ms;
    /* A task with several GPUs may have had more on one of them. */
    if (undivided > use->gpu_mem_peak_bytes)
        use->gpu_mem_peak_bytes = SACCT_UNKNOWN;
    settle_energy(job);
}
