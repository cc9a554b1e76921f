/*
 * The stakes of ended jobs' advice, and their sums by subject and quarter hour. Ingest only notes
 * which jobs are due; a task works them out, and takes a job's earlier stakes back first.
 */
#pragma once

#include "analysis/advice/advice.h"
#include "server/store/usage.h"

/* An ended job's row has changed, or any job's has gone. */
void waste_note(struct store *store, int64_t job);

/*
 * Works out some of the jobs that are due, or else makes older ones due if the limits have changed.
 * It makes its own transactions. 1 if there may be more to do.
 */
int store_work_out_waste(struct store *store, const struct advice_limits *limits,
                         struct error *err);
bool store_waste_is_pending(struct store *store, const struct advice_limits *limits);

/* Sets of kinds have 1 << kind for each. */
struct waste_visitor {
    void (*energy)(void *self, enum advice_kind kind, bool modelled, const struct profile *profile);
    /* So many jobs ended with these kinds of advice, of which `measured` have a stake. */
    void (*jobs)(void *self, unsigned kinds, unsigned measured, int64_t count);
    void *self;
};

/* The times are whole quarter hours. */
struct waste_query {
    const struct filter *filter;
    unsigned kinds;
    int64_t from_s, to_s;
};

void store_read_waste(struct store *store, int64_t subject, const struct waste_query *query,
                      const struct waste_visitor *visitor);

struct wasteful_job {
    int64_t key;
    unsigned kinds; /* of those asked for */
    bool modelled;
    double energy_j;
};

/* Of the jobs that ended in the period and that the viewer may see, worst first. Returns how many.
 */
size_t store_find_wasteful_jobs(struct store *store, const struct waste_query *query,
                                struct wasteful_job *jobs, size_t most);
