/* Attempts: what a scheduler, an upload and the agents have told of each. */
#pragma once

#include "server/store/items.h"
#include "server/store/usage.h"

#define JOB_MOST_DAYS 400

/* Empty texts and STORE_UNKNOWN are not known. Fill texts with TEXT_COPY. */
struct job_facts {
    char cluster[STORE_NAME_BYTES]; /* empty is STORE_ANY_CLUSTER */
    char id[STORE_NAME_BYTES];      /* the raw one, which agents see: 26 */
    char alias[STORE_NAME_BYTES];   /* what users call it, if that differs: 18_0, 12+1 */
    char user[STORE_NAME_BYTES], group[STORE_NAME_BYTES], account[STORE_NAME_BYTES];
    char partition[STORE_NAME_BYTES], qos[STORE_NAME_BYTES];
    char name[LEDGER_NAME_BYTES];
    char state[32];     /* one word: RUNNING, CANCELLED */
    char exit_code[16]; /* 0:15 */
    char node_list[4096], folder[1024];
    int64_t restart, uid, gid;
    int64_t submit_ms, start_ms, end_ms;
    int64_t elapsed_ms;                            /* so far, without suspended time */
    int64_t nodes, cpus, mem_bytes, gpus, billing; /* allocated, on all nodes together */
};

extern const struct job_facts job_no_facts;

/*
 * What a scheduler knows of a job's or a step's use. Start from ledger_no_usage; run_ns is set
 * here. An energy that is not known by component goes in `unsplit`, and adds to the others.
 */
struct told_usage {
    struct ledger_usage usage;
    struct energy unsplit;
    double gpu_util_pct;   /* the mean of its GPUs, or NAN */
    bool disowns_measured; /* the scheduler's energy is not to be used, even where it is stored */
};

struct told_step {
    char id[24]; /* 0, batch, extern */
    char name[96], state[32];
    int64_t start_ms, end_ms;
    struct told_usage used;
};

/*
 * Adds or updates a scheduler's attempt, and joins it to what agents report. It is the stored one
 * of that cluster and id that has the same start; or the same submit time, if that one has not
 * ended. Facts and steps that are left out stay; an ended attempt is never made to run again.
 *
 * `used` counts, spread evenly over the run, for as long as no agent reports the attempt. Energy
 * that is modelled or absent does not replace a measured one of an attempt that has ended, unless
 * it disowns that. Other figures of such an attempt stay where they are left out.
 *
 * -EINVAL, with nothing changed and the transaction still good, if it has no id, ends before it
 * starts, or lasts over JOB_MOST_DAYS. Failures of the database are left to store_commit.
 */
int store_put_attempt(struct store *store, const struct job_facts *told,
                      const struct told_usage *used, const struct told_step *steps,
                      size_t step_count, struct error *err);

/* A run that its user uploaded, with a whole and GPUs for each host. Fails likewise. */
int store_put_upload(struct store *store, const struct job_facts *facts, struct items *items,
                     struct error *err);

/* The database holds these numbers. */
enum job_origin {
    JOB_FROM_AGENTS,
    JOB_FROM_SCHEDULER,
    JOB_FROM_UPLOAD
};

struct job {
    int64_t key;
    struct job_facts facts;
    int64_t origin;
    int64_t verified;  /* the owner comes from the scheduler or its Prolog */
    int64_t partial;   /* some agent started after the job did */
    int64_t reporting; /* nodes whose agents report it; with none, the figures are the told ones */
    int64_t running;   /* of those, where it has not ended */
    int64_t last_ms;   /* up to when it is known to have run */
    struct figures figures;
};

/* When it started; else when it was submitted, or ended; else 0. */
int64_t job_time_ms(const struct job *job);
int64_t job_runtime_ms(const struct job *job);

/* What users call it. */
static inline const char *job_public_id(const struct job *job)
{
    return job->facts.alias[0] ? job->facts.alias : job->facts.id;
}
