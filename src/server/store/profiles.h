/* What the profilers found of a job on one node. A job that has no profile has no row. */
#pragma once

#include "server/store/ingest/ingest.h"

void ingest_profile(const struct ingest *ingest, int64_t part, const struct ledger_job *told);

/* Adds the part's rows to those that are there. The higher state of each profiler stands. */
void store_read_profiling(struct store *store, int64_t part, struct profiling *sum);
