/* The gpu, cpu and io profilers' part in the books: from readings to a job's record and curves. */
#pragma once

#include "agent/books/interval.h"

/* Once the jobs have been matched to their GPUs, and the GPUs shared out. */
void profile_interval(struct books *books, const struct interval *interval);

/* Whether a job that holds this GPU is to have it profiled. */
bool profile_wants_gpu(const struct books *books, const char *name);

/* For a message's copy of the job's record, whose list of curves the caller frees. */
bool profile_lend(const struct books *books, struct job *job, struct ledger_job *record);

/* After the message. */
void profile_forget_curves(struct job *job);

void job_profile_destroy(struct job_profile *profile);
