/*
 * The rounds of "perun monitor", alone or as one rank of a parallel job. Unlike those of "jobwatt
 * run", they need not each be a process: one interpreter can go through them all.
 */
#pragma once

#include "channel/mark_pool.h"
#include "cli/parallel/rank.h"
#include "cli/perun/command.h"

struct perun_rounds {
    struct perun_call *call;
    struct session session;
    struct child *child; /* NULL when the job is our parent */
    bool is_script;      /* so a failed run is saved under another name */
    char python[256];    /* its version */
    unsigned warmup, count;

    bool parallel;
    struct launcher launcher, this_round;
    struct applicant rank;
    int joined;
    struct job_processes rank_job;

    bool is_open;
    unsigned done;
    int marks_fd;
    char marks[MARKS_ADDRESS_BYTES];
};

/* Checks the options and finds the launcher. `name` is the application's, unless one is set. */
int perun_rounds_describe(struct perun_rounds *rounds, struct perun_call *call, const char *name,
                          bool is_attached, struct error *err);

/* Where the child's processes are counted. */
struct job_processes *perun_rounds_job(struct perun_rounds *rounds);

/* Makes the next round's pool for marks, whose address is then in `marks`, or "". */
void perun_round_prepare(struct perun_rounds *rounds);

/* Returns once the first readings are taken. */
int perun_round_begin(struct perun_rounds *rounds, struct error *err);

/* Call it now and then during a round; it returns how soon. */
int64_t perun_round_watch(struct perun_rounds *rounds);

/*
 * Gives a descriptor that becomes readable once the node's other ranks have ended this round too,
 * or -1 if there is no need to wait. The caller closes it. An interpreter lives on after a round.
 */
int perun_round_end(struct perun_rounds *rounds, const struct child_end *end, bool lives_on);

/* Saves perun's files, or on rank 0 of a job that went well, waits until they are saved. */
void perun_rounds_conclude(struct perun_rounds *rounds, bool failed);

/* After that, on rank 0: the run's node, as one line of JSON. Otherwise "null". */
void perun_rounds_write_run(struct perun_rounds *rounds, FILE *out);

/* As Python's platform.platform() has it. */
void perun_platform(char *text, size_t size);
