/* What the store knows of a job, as advice needs it. */
#pragma once

#include "analysis/advice/advice.h"
#include "server/store/jobs/jobs.h"

/* Reads the job's nodes and applies the rules. */
void store_advise(struct store *store, const struct job *job, const struct advice_limits *limits,
                  struct advice_list *list);

/* Gives the hosts, which agents reported, their lulls. */
void evidence_find_lulls(struct store *store, int64_t job, const struct job_evidence *evidence);
