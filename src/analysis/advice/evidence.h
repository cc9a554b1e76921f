/* What advice goes by, whether from a recording or from the server. Unknown figures are NAN. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* A figure that was measured for less of the time than this is unknown. */
#define EVIDENCE_COVERAGE 0.9
/* Below this, a GPU does nothing. */
#define RESTING_GPU_PCT 1.0
/* A command that uses less may be a launcher, such as srun, whose work others' processes do. */
#define LAUNCHER_CPUS 0.5

/* Energy that advice can lay claim to. Set the first two, and zero the rest. */
struct stock {
    double joules;
    bool modelled;
    double tail_j, claimed_j; /* the claims include the tail */
};

/* The time at the end in which a host or a GPU did nothing. */
struct lull {
    double seconds, joules;
};

static inline void lull_extend(struct lull *lull, bool rests, struct lull stretch)
{
    *lull = rests ? (struct lull){lull->seconds + stretch.seconds, lull->joules + stretch.joules}
                  : (struct lull){0};
}

/* Each takes the next stretch of time. One whose load is unknown counts as work. */
void lull_follow_gpu(struct lull *lull, double seconds, double joules, double util_pct);
/* Unknown traffic counts as none. */
void lull_follow_host(struct lull *lull, double seconds, double joules, double cpu_s,
                      double io_bytes);

struct gpu_evidence {
    char name[48], model[64];
    bool divided; /* a slice or a die */
    bool shared;  /* by shards or MPS, so that its load is not the job's alone */
    double util_pct, slowed_pct, temp_max_c, mem_peak_bytes, mem_total_bytes;
    struct stock energy;
    struct lull lull;
};

enum host_stock {
    STOCK_CPU,
    STOCK_DRAM,
    STOCK_REST, /* with whatever is known only as a sum */
    HOST_STOCKS
};

struct host_evidence {
    char name[256];
    double runtime_s;
    double cpus, mem_bytes; /* allocated */
    bool whole_node;
    double cpu_s, io_bytes;
    double mem_peak_bytes; /* no less than the job needed */
    struct stock energy[HOST_STOCKS];
    struct lull lull;
    bool unlisted_gpus; /* it may have held some of which nothing is known */
    size_t gpu_count;
    struct gpu_evidence *gpus;
};

enum job_outcome {
    OUTCOME_DONE,    /* or ended, with no word of how */
    OUTCOME_RUNNING, /* or not seen to end */
    OUTCOME_STOPPED, /* cancelled, interrupted or preempted */
    OUTCOME_FAILED,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_NODE_FAILED,
    OUTCOME_TIMEOUT,
};

/* From a status as a shell gives it. */
enum job_outcome outcome_of_status(int exit_status);

enum scheduling {
    SCHEDULED_BY_NONE,
    SCHEDULED_BY_SLURM,
    SCHEDULED_BY_OTHER
};

struct job_evidence {
    enum job_outcome outcome;
    int exit_status; /* 0 if unknown */
    enum scheduling scheduling;
    double runtime_s;
    bool incomplete; /* hosts, or much of the run, were not seen */
    bool averaged;   /* the one host is the mean of several, with the energy of all */
    struct host_evidence **hosts;
    size_t host_count;
};

/* Knows nothing yet. One block, which the caller frees; NULL without memory. */
struct host_evidence *host_evidence_create(const char *name, size_t gpu_count);
