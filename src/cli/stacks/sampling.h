/* Runs jobwatt-stacks beside a recording. Whatever goes wrong is written to its file, for the
 * report. */
#pragma once

#include "source/job.h"

/* All zero while it does not run. */
struct stack_sampling {
    pid_t pid;
    int fd;
};

void stack_sampling_start(struct stack_sampling *sampling, const char *recording_path,
                          unsigned rate_hz, struct job_processes *job);

/* Has the job's processes followed, as far as they are not yet. Waits a short while for that. */
void stack_sampling_follow(const struct stack_sampling *sampling, const struct job_processes *job);

/* Waits a short while for the last samples. */
void stack_sampling_stop(struct stack_sampling *sampling, struct job_processes *job);
