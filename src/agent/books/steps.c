/* A job's steps: finding them, asking their processes, and ending them. */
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
    bool has_group = job_has_group(job);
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
