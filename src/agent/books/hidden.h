/*
 * Groups that are named by SLUID and whose processes are hidden, as from an agent in a container.
 * Each is held by a job with no id, and is matched to the announced jobs that have shown no cgroup.
 */
#pragma once

#include "agent/books/interval.h"

/* The job that it must belong to, or NULL. */
const struct job *hidden_owner(const struct books *books, const struct job *hidden);

/*
 * Divides the CPU time that it is owed among the jobs that it may belong to, by their time in the
 * interval. False if it can belong to none.
 */
bool hidden_share(struct books *books, const struct interval *interval, struct job *hidden);
