#include "agent/books/announced.h"

#include <string.h>

#include "ledger/message.h"

#define MAX_SHARDS 65536

struct job_step *steps_find(const struct job *job, const char *id)
{
    struct job_step *step = job->steps;
    while (step && strcmp(step->total.id, id) != 0)
        step = step->next;
    return step;
}

bool steps_hear(struct job *job, const char *id)
{
    struct job_step *step = steps_find(job, id);
    if (!job_is_running(job) || strcmp(id, "extern") == 0)
        return true;
    if (step)
        step->quiet_ns = 0;
    return step && (step->is_announced || (step->until_ns != NOT_YET && !step->went_quiet));
}

/* A step has no more shards than its job, and the batch step has them all. */
static void take_allocation(struct job *job, const struct link_packet *keys)
{
    uint64_t bytes, shards;
    if (link_get_number(keys, "mem", &bytes) && bytes && bytes <= LEDGER_MAX_NUMBER)
        job->record.mem_bytes = bytes;
    if (link_get_number(keys, "shards", &shards) && shards <= MAX_SHARDS &&
        shards > job->gpu_portion)
        job->gpu_portion = shards;
}

static void begin(struct job *job, const struct interval *interval, const char *id,
                  const struct link_packet *keys, int64_t time_ns)
{
    struct job_step *step = steps_find(job, id);
    if (!step && (step = job_add_step(job, id))) {
        step->from_ns = time_ns;
        step->total.start_ms = interval_unix_ms(interval, time_ns);
    }
    if (!step || (step->until_ns != NOT_YET && !step->went_quiet))
        return;
    step->until_ns = NOT_YET;
    step->total.end_ms = LEDGER_UNKNOWN;
    step->is_announced = true;
    step->went_quiet = false;
    step->quiet_ns = 0;
    step->gpu_list[0] = '\0';
    link_get(keys, "gpus", step->gpu_list, sizeof step->gpu_list);
    link_get_number(keys, "cpus", &step->cpus);
    job->generation = 0;
}

/* One that has a cgroup lasts as long as that does. */
static void end(struct job_step *step, const struct interval *interval, int64_t time_ns)
{
    step->is_announced = step->went_quiet = false;
    if (!step->cgroup && step->until_ns == NOT_YET)
        step_end(step, interval, time_ns);
}

bool steps_take_notice(struct job *job, const struct interval *interval,
                       const struct notice *notice)
{
    struct link_packet keys;
    char id[sizeof job->steps->total.id] = "";
    uint64_t restart = 0;
    keys.length = (size_t)(stpcpy(keys.text, notice->variables) - keys.text);
    link_get_number(&keys, "SLURM_JOB_RESTART_COUNT", &restart);
    if (!link_get(&keys, "step", id, sizeof id) || restart != job->record.restart)
        return false;
    int64_t time_ns = notice_time_ns(notice, interval);
    bool is_extern = strcmp(id, "extern") == 0;
    if (notice->starts) {
        take_allocation(job, &keys);
        if (!is_extern)
            begin(job, interval, id, &keys, time_ns);
        return false;
    }
    job->lost_extern |= is_extern;
    bool any_left = false;
    for (struct job_step *step = job->steps; step; step = step->next) {
        if (strcmp(step->total.id, id) == 0)
            end(step, interval, time_ns);
        any_left |= step->is_announced && step->until_ns == NOT_YET;
    }
    return job->lost_extern && !any_left;
}
