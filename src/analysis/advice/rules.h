/* What the rules share. */
#pragma once

#include <stdio.h>

#include "analysis/advice/advice.h"
#include "analysis/figure.h"
#include "base/text.h"
#include "base/units.h"

/* What is suggested leaves this much room above what was used. */
#define HEADROOM 1.25
#define GIB_BYTES 1073741824.0
#define GPU_IDLE_FRACTION 0.15

struct review {
    const struct job_evidence *job;
    const struct advice_limits *limits;
    size_t gpu_count;
    bool unlisted_gpus;
    double host_tail_s, gpu_tail_s; /* 0 unless they were found long */
    bool has_unused_cores;
};

#define EACH_HOST(host, review)                                      \
    for (struct host_evidence **at_ = (review)->job->hosts, *(host); \
         at_ != (review)->job->hosts + (review)->job->host_count && ((host) = *at_); at_++)
#define EACH_GPU(gpu, host)                                                                     \
    for (struct gpu_evidence * (gpu) = (host)->gpus; (gpu) != (host)->gpus + (host)->gpu_count; \
         (gpu)++)

/* Each says whether it applies, and only then fills the advice and lays its claims. */
typedef bool rule_fn(struct review *review, struct advice *advice);
rule_fn rule_failed, rule_timeout, rule_idle_tail, rule_idle_gpu, rule_oversized_gpu,
    rule_imbalance, rule_unused_cores, rule_unused_memory, rule_throttling;

#define SAY(array, ...) snprintf(strchr(array, '\0'), sizeof(array) - strlen(array), __VA_ARGS__)

/* Each use has a text of its own, which lasts to the end of the block. */
#define SHOWN(format, value) format((char[UNITS_TEXT]){0}, value)

/* Takes so much, as far as there is any left. */
void stake_claim(struct advice *advice, struct stock *stock, double joules);

/*
 * Takes what went to rest before the tail, in a device that worked for `load` of the time and
 * draws `idle_fraction` of its full power at rest. Earlier claims were to that energy too.
 */
void stake_claim_rest(struct advice *advice, struct stock *stock, double load,
                      double idle_fraction);

/* Before the tail: the part of the time that a GPU worked, and the CPUs that a host kept busy. */
double review_gpu_load(const struct review *review, const struct host_evidence *host,
                       const struct gpu_evidence *gpu);
double review_busy_cpus(const struct review *review, const struct host_evidence *host);

static inline bool review_gpu_is_idle(const struct review *review, const struct host_evidence *host,
                                      const struct gpu_evidence *gpu)
{
    /* A light load is what shards are for. */
    double pct = 100 * review_gpu_load(review, host, gpu);
    return pct < review->limits->idle_gpu_pct && (!gpu->shared || pct < RESTING_GPU_PCT);
}

/* A job that broke off may have been about to need more. */
static inline bool review_saw_peaks(const struct review *review)
{
    return review->job->outcome == OUTCOME_DONE || review->job->outcome == OUTCOME_TIMEOUT;
}

static inline bool review_in_slurm(const struct review *review)
{
    return review->job->scheduling == SCHEDULED_BY_SLURM;
}

/* Ends the remedy's sentence, with the option if Slurm is there to take it. */
void advice_end_remedy(const struct review *review, struct advice *advice, const char *after);

/* At least 1. */
static inline double whole_above(double value)
{
    double below = (double)(long long)figure_clamp(value, 1, 1e15);
    return below + (below < value);
}
