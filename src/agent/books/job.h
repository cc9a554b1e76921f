/* A job on this node: what it holds, what it has used, and what is still to be sent. */
#pragma once

#include "agent/books/gres.h"
#include "source/cgroup/probe.h"
#include "source/cgroup/tree.h"

#define NOT_YET INT64_MAX
#define NO_GPU SIZE_MAX

enum job_trail {
    TRAIL_POWER,
    TRAIL_UTIL,
    TRAIL_MEMORY,
    TRAIL_TEMPERATURE,
    TRAIL_COUNT
};

/* Asks a group's processes about their job, now and again until they answer. */
struct inquiry {
    struct cgroup_probe *probe;
    unsigned tries;
    int64_t began_ns, due_ns;
};

struct holding {
    struct ledger_gpu total, now; /* only the total has the names */
    size_t gpu;                   /* in the hardware; NO_GPU while that lacks it */
    uint64_t mem_bytes;
    uint64_t process_mem_bytes; /* if it is shared: the most seen in this interval */
    struct trail trails[TRAIL_COUNT];
};

struct job_step {
    struct ledger_step total;
    struct ledger_usage now;
    struct job_step *next;
    struct cgroup_step *cgroup;
    int64_t from_ns, until_ns;
    size_t row;        /* where it last was in its job's quarter */
    uint64_t holdings; /* 1 << index, of the job's */
    struct inquiry inquiry;
    char gpu_list[256];
    bool is_announced, went_quiet; /* by Slurm's plugin; the second: it was ended for that */
    int64_t quiet_ns;
    uint64_t cpus; /* 0 if not known */
};

struct job {
    struct ledger_job record; /* with the quarters that are not finished or not sent */
    struct ledger_usage total, now;
    struct job *next;
    /* On the monotonic clock. In an interval, it is there for presence_ns. */
    int64_t from_ns, until_ns, presence_ns;
    bool sent;                    /* its end, that is */
    struct ledger_stacks *stacks; /* for the next message, even one after its end; or NULL */

    struct cgroup_job *cgroup;
    bool had_cgroup;
    bool lost_extern;
    int64_t lost_cgroup_ns; /* when it was last seen with one, or began */
    int64_t worked_ns;      /* when it last used the CPU */
    int64_t cpu_owed_ns;    /* negative: advanced from the parent's counter */
    uint64_t cpu_before_ns; /* used before the agent knew the job */
    double cpu_rate;
    unsigned unread_count;                 /* ticks in a row at which its cgroup gave no CPU time */
    uint64_t mem_bytes, working_set_bytes; /* the second without the page cache */
    struct inquiry inquiry;
    bool has_answered;           /* one of its processes has shown the job's environment */
    unsigned profilers_asked;    /* by the environment of any of its steps */
    struct job_profile *profile; /* NULL unless it has a profiler */
    bool is_profile_late;        /* its last reading came after its end was sent */
    char sluid[16];
    bool is_hidden;          /* it has no id yet, and works, but its processes tell nothing */
    uint64_t guessed_cpu_ns; /* its part of such jobs' CPU time in this interval */
    bool is_guessed;         /* its CPU time in this interval holds some of that */

    char *cpu_list;     /* NULL if it is confined to none */
    bool cpus_verified; /* the Prolog has told their number */
    unsigned socket_cores[MAX_SOCKETS];
    uint64_t held_weight, used_ns, socket_ns[MAX_SOCKETS]; /* in this interval */
    char gpu_list[LINK_VALUE_BYTES];
    bool gpus_by_slurm;
    char gres_files[GRES_FILES_BYTES]; /* that Slurm's indices stood for when it began */
    bool has_gres;                     /* those are final */
    bool lacks_gpus;                   /* some on its list are not in the hardware */
    bool doubts_gpus;           /* cards were sliced anew, so those that it is given may be wrong */
    uint64_t gpu_portion;       /* its shards, or its percentage under MPS; 0 for neither */
    uint64_t process_sum_bytes; /* in the look at a GPU that is being added up */
    struct holding *holdings;
    size_t holding_count;
    unsigned generation; /* of the hardware, when cores and GPUs were matched; 0 to do it again */

    struct job_step *steps;
    struct trail trails[TRAIL_TEMPERATURE];
    struct ledger_usage shown; /* to its owner: the total, at most ten times a second */
};

struct job *job_create(const char *id, unsigned curve_step_s);
void job_destroy(struct job *job);

static inline bool job_is_running(const struct job *job)
{
    return job->until_ns == NOT_YET && job->record.id[0];
}

static inline bool job_has_group(const struct job *job)
{
    return job->cgroup && !job->cgroup->group.gone;
}

static inline bool job_awaits_id(const struct job *job)
{
    return !job->record.id[0] && job_has_group(job);
}

/* From the scheduler's variables. Those of a Prolog are trusted, and nothing overrules them. */
void job_describe(struct job *job, const struct link_packet *variables, bool trusted,
                  const char *host);
void job_take_limits(struct job *job, const struct cgroup_limits *limits, unsigned node_cpus);

/* Adds to the GPUs that it holds. */
void job_add_gpus(struct job *job, const char *list, bool by_slurm);

/* Finds its cores and GPUs in the hardware, if either has changed. */
void job_match(struct job *job, const struct hardware *hardware, bool holds_all);

void job_add_holding(struct job *job, const struct ledger_gpu *total, size_t gpu,
                     unsigned curve_step_s);

struct job_step *job_add_step(struct job *job, const char *id);
void step_destroy(struct job_step *step);
