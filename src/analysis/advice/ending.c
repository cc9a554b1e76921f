/* Advice on how a job ended: by a failure, at its time limit, or long after its work. */
#include <string.h>

#include "analysis/advice/rules.h"

#define SHORTEST_TAIL_S 2.0
#define LONGER_LIMIT 1.5
/* A lull of this part of the run is all of it. */
#define WHOLE_RUN 0.999

static void claim_all(const struct review *review, struct advice *advice)
{
    EACH_HOST (host, review) {
        for (int i = 0; i < HOST_STOCKS; i++)
            stake_claim(advice, &host->energy[i], host->energy[i].joules);
        EACH_GPU (gpu, host)
            stake_claim(advice, &gpu->energy, gpu->energy.joules);
    }
}

static void suggest_time(struct advice *advice, double seconds)
{
    long long minutes = (long long)whole_above(seconds / 60);
    SAY(advice->option, "--time=");
    if (minutes >= 1440)
        SAY(advice->option, "%lld-", minutes / 1440);
    SAY(advice->option, "%02lld:%02lld:00", minutes / 60 % 24, minutes % 60);
}

static void advise_more_memory(const struct review *review, struct advice *advice)
{
    double held_bytes = NAN;
    EACH_HOST (host, review)
        figure_raise(&held_bytes, host->mem_bytes);
    if (held_bytes > 0)
        SAY(advice->option, "--mem=%.0fG", whole_above(2 * held_bytes / GIB_BYTES));
    SAY(advice->remedy, "Ask for more memory");
    advice_end_remedy(review, advice, " doubles it");
}

bool rule_failed(struct review *review, struct advice *advice)
{
    const struct job_evidence *job = review->job;
    const char *runtime = SHOWN(units_duration, job->runtime_s);
    if (job->outcome == OUTCOME_OUT_OF_MEMORY) {
        SAY(advice->finding, "The job ran out of memory after %s.", runtime);
        advise_more_memory(review, advice);
    } else if (job->outcome == OUTCOME_NODE_FAILED) {
        SAY(advice->finding, "A node failed under the job after %s.", runtime);
        SAY(advice->remedy, "Save checkpoints, and let the job start again from the last");
        SAY(advice->option, "--requeue");
        advice_end_remedy(review, advice, "");
    } else if (job->outcome == OUTCOME_FAILED) {
        SAY(advice->finding, "The job failed after %s", runtime);
        if (job->exit_status)
            SAY(advice->finding, ", with exit status %d", job->exit_status);
        SAY(advice->finding, ".");
        SAY(advice->remedy, "Save checkpoints, and try changes on a small case first");
        suggest_time(advice, figure_clamp(job->runtime_s / 4, 60, 600));
        advice_end_remedy(review, advice, " keeps a trial short");
    } else {
        return false;
    }
    claim_all(review, advice);
    return true;
}

/* The time at the end in which all GPUs, and with `hosts` all CPUs too, rested; 0 unless long. */
static double find_tail_s(const struct review *review, bool hosts)
{
    const struct job_evidence *job = review->job;
    double tail_s = review->unlisted_gpus ? 0 : job->runtime_s, shortest_s = job->runtime_s;
    EACH_HOST (host, review) {
        shortest_s = figure_clamp(host->runtime_s, 0, shortest_s);
        tail_s = hosts ? figure_clamp(host->lull.seconds, 0, tail_s) : tail_s;
        EACH_GPU (gpu, host)
            tail_s = figure_clamp(gpu->lull.seconds, 0, tail_s);
    }
    bool is_long = tail_s > review->limits->min_runtime_s && tail_s >= SHORTEST_TAIL_S &&
                   100 * tail_s / job->runtime_s > review->limits->tail_pct;
    return is_long && tail_s < WHOLE_RUN * shortest_s ? tail_s : 0;
}

bool rule_timeout(struct review *review, struct advice *advice)
{
    const struct job_evidence *job = review->job;
    if (job->outcome != OUTCOME_TIMEOUT)
        return false;
    SAY(advice->finding,
        "The job reached its time limit after %s, and lost whatever it had not saved.",
        SHOWN(units_duration, job->runtime_s));
    if (!job->incomplete && find_tail_s(review, true) > 0) {
        SAY(advice->remedy, "It had gone idle by then, so more time would not have helped.");
    } else {
        SAY(advice->remedy, "Save checkpoints, or allow more time");
        suggest_time(advice, LONGER_LIMIT * job->runtime_s);
        advice_end_remedy(review, advice, " is half as much again");
    }
    claim_all(review, advice);
    return true;
}

/* Power is taken to be steady throughout a lull. */
static void claim_tail(struct advice *advice, struct stock *stock, struct lull lull, double tail_s,
                       double part)
{
    double tail_j = part * lull.joules * tail_s / lull.seconds;
    stake_claim(advice, stock, tail_j);
    stock->tail_j = isnan(tail_j) ? 0 : figure_clamp(tail_j, 0, stock->joules);
}

static void claim_tails(const struct review *review, struct advice *advice)
{
    EACH_HOST (host, review) {
        double host_j = 0;
        for (int i = 0; i < HOST_STOCKS; i++)
            figure_add(&host_j, host->energy[i].joules);
        for (int i = 0; review->host_tail_s > 0 && i < HOST_STOCKS; i++)
            claim_tail(advice, &host->energy[i], host->lull, review->host_tail_s,
                       host->energy[i].joules / host_j);
        EACH_GPU (gpu, host)
            claim_tail(advice, &gpu->energy, gpu->lull, review->gpu_tail_s, 1);
    }
}

/* GPUs that were idle before the tail too are another rule's matter. */
static bool gpus_worked(const struct review *review)
{
    bool worked = false;
    EACH_HOST (host, review) {
        EACH_GPU (gpu, host)
            worked |= !review_gpu_is_idle(review, host, gpu);
    }
    return worked;
}

bool rule_idle_tail(struct review *review, struct advice *advice)
{
    double runtime_s = review->job->runtime_s;
    review->host_tail_s = find_tail_s(review, true);
    review->gpu_tail_s = find_tail_s(review, false);
    if (!(review->gpu_tail_s > 0) || !gpus_worked(review))
        review->gpu_tail_s = review->host_tail_s;
    if (!(review->gpu_tail_s > 0))
        return false;
    bool gpus_only = !(review->host_tail_s > 0);
    double tail_s = gpus_only ? review->gpu_tail_s : review->host_tail_s;
    SAY(advice->finding, "The job%s did nothing for the last %s of its %s",
        !gpus_only              ? ""
        : review->gpu_count > 1 ? "'s GPUs"
                                : "'s GPU",
        SHOWN(units_duration, tail_s), SHOWN(units_duration, runtime_s));
    if (review->gpu_tail_s > 1.1 * tail_s)
        SAY(advice->finding, ", and its GPUs for the last %s",
            SHOWN(units_duration, review->gpu_tail_s));
    SAY(advice->finding, ".");
    if (gpus_only) {
        SAY(advice->remedy, "Run what follows the GPUs' work as a job of its own, without them");
        SAY(advice->option, "--dependency=afterok:JOBID");
        advice_end_remedy(review, advice, "");
    } else {
        double needed_s = HEADROOM * (runtime_s - tail_s);
        SAY(advice->remedy, "Look for a hang, a sleep or a shell left open");
        if (needed_s + 60 < runtime_s && review_in_slurm(review)) {
            SAY(advice->remedy, ", or limit the time to what the work took");
            suggest_time(advice, needed_s);
        }
        advice_end_remedy(review, advice, "");
    }
    claim_tails(review, advice);
    return true;
}
