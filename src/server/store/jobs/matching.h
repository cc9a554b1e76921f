/* Which attempt a record belongs to, when ids are reused and clocks differ by seconds. */
#pragma once

#include "server/store/jobs/job_row.h"

/* The attempt that an agent's part fits best, or NULL. */
struct job *match_part(struct store *store, const struct part *part, struct job *jobs,
                       size_t count);

/* The same among the scheduler's attempts, by their times alone. */
struct job *match_part_by_time(const struct part *part, struct job *jobs, size_t count);

/* The stored attempt that the scheduler tells of again; else one that only agents knew, or NULL. */
struct job *match_attempt(const struct job_facts *facts, struct job *jobs, size_t count);

bool match_clusters(const char *a, const char *b);
bool match_restarts(int64_t a, int64_t b);
