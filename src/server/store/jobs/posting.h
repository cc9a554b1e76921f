/*
 * Keeps a job's totals and the sums in step with its records. Before a change to whose job it is,
 * to its parts or to what was told, withdraw it as stored; afterwards, post it.
 */
#pragma once

#include "server/store/jobs/job_row.h"

int64_t posting_subject(struct store *store, const struct job *job);
bool posting_same_subject(const struct job *a, const struct job *b);

void posting_withdraw(struct store *store, const struct job *job);

/* Works the job out anew and saves it; or deletes it, if nothing is left that tells of it. */
void posting_post(struct store *store, struct job *job);

/* For a change of times alone, in a job that agents report. */
void posting_move_start(struct store *store, const struct job *before, const struct job *after);

/* A change in one quarter of one part. The caller saves the job. */
void posting_add(struct store *store, struct job *job, int64_t subject, int64_t start_s,
                 const struct figures *change);

/* Takes the owner and the like from a part, where the job has nothing better. */
void posting_learn(struct job *job, const struct part *part);

/* Counts a node's allocation and whether it runs there, or with -1 takes that back. */
void posting_count(struct job *job, const struct part *part, int sign);

/* Sets the end and state of a job that only agents know, and last_ms of any. */
void posting_conclude(struct store *store, struct job *job);

typedef void slice_fn(void *self, int64_t start_s, const struct figures *slice);

/* Cuts the figures of a job that no agent reports into quarter hours, evenly and exactly. */
void posting_spread(const struct job *job, slice_fn *visit, void *self);
