/*
 * Groups that are named by SLUID and whose processes are hidden, as from an agent in a container.
 * Each is held by a job with no id, and is matched to the announced jobs that have shown no cgroup.
 */
#pragma once

#include "agent/books/books.h"

/* The job that it must belong to, or NULL. */
const struct job *hidden_owner(const struct books *books, const struct job *hidden);

/* Divides CPU time among the jobs that it may belong to. False if there are none. */
bool hidden_share(struct books *books, const struct job *hidden, uint64_t cpu_ns);
