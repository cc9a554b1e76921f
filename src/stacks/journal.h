/* Counts the samples by slices of time, and writes them out as the job goes. */
#pragma once

#include <stdio.h>

#include "analysis/stacks/tree.h"

struct journal {
    FILE *out;
    struct stack_tree *tree;
    uint64_t period_us;
    int64_t from_ns, slice_ns; /* of what has not been written; from_ns is 0 before the beginning */
    struct tallied *tallies;
    size_t tally_count;
    struct lookup places;
    size_t names_written, frames_written;
    uint64_t slice_bytes;
    uint64_t told_us; /* the CPU time so far */
    uint64_t lost;    /* not yet written */
    bool has_problem;
    bool is_ending; /* set it before the last writing */
};

int journal_open(struct journal *journal, FILE *out, uint64_t period_us);
void journal_begin(struct journal *journal, int64_t time_ns, bool sees_kernel);

/* Only the first is written. */
void journal_problem(struct journal *journal, int rc, const struct error *err);

void journal_count(struct journal *journal, int64_t time_ns, uint32_t frame);

/* When the next writing is due. */
int64_t journal_due_ns(const struct journal *journal);

/* Writes all up to then, by when the job has used so much CPU time. False if it cannot. */
bool journal_write(struct journal *journal, int64_t until_ns, uint64_t cpu_us);

void journal_end(struct journal *journal);
