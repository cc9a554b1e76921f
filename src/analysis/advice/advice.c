#include <string.h>

#include "analysis/advice/rules.h"

/* Claims that differ by less than this part differ by rounding. */
#define ROUNDING 1e-9
/* A running job may still be loading its data, so it is left alone this many times as long. */
#define START_UP_PATIENCE 6

void stake_claim(struct advice *advice, struct stock *stock, double joules)
{
    if (isnan(stock->joules) || isnan(joules))
        return;
    double left_j = stock->joules - stock->claimed_j;
    double taken_j = figure_clamp(joules, 0, left_j > ROUNDING * stock->joules ? left_j : 0);
    stock->claimed_j += taken_j;
    figure_add(&advice->energy_j, taken_j);
    advice->modelled |= stock->modelled;
    advice->overlaps |= joules - taken_j > ROUNDING * stock->joules;
}

void stake_claim_rest(struct advice *advice, struct stock *stock, double load, double idle_fraction)
{
    load = figure_clamp(load, 0, 1);
    double resting = idle_fraction * (1 - load), earlier_j = stock->claimed_j - stock->tail_j;
    double due_j = (stock->joules - stock->tail_j) * resting / (resting + load);
    advice->overlaps |= due_j > 0 && earlier_j > 0;
    stake_claim(advice, stock, due_j - earlier_j);
}

double review_gpu_load(const struct review *review, const struct host_evidence *host,
                       const struct gpu_evidence *gpu)
{
    double working_s = host->runtime_s - review->gpu_tail_s;
    return working_s > 0 ? figure_clamp(gpu->util_pct / 100 * host->runtime_s / working_s, 0, 1)
                         : NAN;
}

double review_busy_cpus(const struct review *review, const struct host_evidence *host)
{
    double working_s = host->runtime_s - review->host_tail_s;
    return working_s > 0 ? host->cpu_s / working_s : NAN;
}

void advice_end_remedy(const struct review *review, struct advice *advice, const char *after)
{
    if (!review_in_slurm(review))
        advice->option[0] = '\0';
    if (advice->option[0])
        SAY(advice->remedy, ": %s%s", advice->option, after);
    SAY(advice->remedy, ".");
}

void advice_give(const struct job_evidence *job, const struct advice_limits *limits,
                 struct advice_list *list)
{
    static rule_fn *const rules[ADVICE_KINDS] = {
        rule_failed,    rule_timeout,      rule_idle_tail,     rule_idle_gpu,  rule_oversized_gpu,
        rule_imbalance, rule_unused_cores, rule_unused_memory, rule_throttling};
    struct review review = {job, limits};
    EACH_HOST (host, &review) {
        review.gpu_count += host->gpu_count;
        review.unlisted_gpus |= host->unlisted_gpus;
    }
    list->count = 0;
    double patience = job->outcome == OUTCOME_RUNNING ? START_UP_PATIENCE : 1;
    if (!(job->runtime_s > patience * limits->min_runtime_s))
        return;
    /* How a job ended is known even where little of it was seen. */
    int end = job->incomplete || !job->host_count ? ADVICE_TIMEOUT + 1 : ADVICE_KINDS;
    for (int kind = 0; kind < end; kind++) {
        struct advice *advice = &list->items[list->count];
        *advice = (struct advice){kind, .energy_j = NAN};
        if (!(limits->skipped >> kind & 1) && rules[kind](&review, advice))
            list->count++;
    }
}
