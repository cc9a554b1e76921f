/* Finding attempts, and reading all that is known of one. */
#pragma once

#include "server/store/jobs/jobs.h"

enum job_sort {
    JOB_SORT_START,
    JOB_SORT_RUNTIME,
    JOB_SORT_END,
    JOB_SORT_NODES,
    JOB_SORT_ENERGY,
    JOB_SORT_ID, /* the first text */
    JOB_SORT_NAME,
    JOB_SORT_USER,
    JOB_SORT_ACCOUNT,
    JOB_SORT_PARTITION,
    JOB_SORT_STATE,
    JOB_SORT_CO2E, /* the first that the store cannot sort by: see api/job_list.h */
    JOB_SORT_CPU_UTIL,
    JOB_SORT_MEM_USED,
    JOB_SORT_GPU_UTIL,
    JOB_SORT_GPU_MEM_USED
};

/* NULL ends the list. */
extern const char *const job_sort_names[];

#define JOB_CURSOR_BYTES 320

struct job_search {
    struct filter filter;
    struct text_list ids; /* raw or as users call them */
    bool with_tasks;      /* the id of an array or a heterogeneous job stands for all its parts */
    struct text_list states, job_names;
    const char *text;       /* part of the name or the id, in any case; or NULL */
    int64_t from_ms, to_ms; /* it ran at some time between; either may be STORE_UNKNOWN */
    int64_t key;            /* 0 for any */
    bool only_running;
    bool without_uploads;
    enum job_sort sort;
    bool ascending;
    const char *after; /* a cursor that the same search gave, or NULL */
    size_t limit;
};

typedef void job_fn(void *self, const struct job *job);

/* `next` becomes the cursor of the following page, or empty after the last. */
void store_find_jobs(struct store *store, const struct job_search *search, job_fn *visit,
                     void *self, char next[JOB_CURSOR_BYTES]);

/*
 * A sort or a text makes a search read every job of its period. The transaction fails if the rest
 * of it reads for longer than this: with -EBUSY if the time is short because others search too.
 */
void store_limit_search(struct store *store, int seconds, bool is_crowded);

bool store_has_more_jobs(struct store *store, const struct job_search *search, int64_t most);

/* Its energy over time, in pieces. */
typedef void profile_fn(void *self, const struct profile *profile);
void store_read_job_profile(struct store *store, const struct job *job, profile_fn *visit,
                            void *self);

/*
 * A whole and GPUs for each host, and with no host the steps, over all hosts. What the scheduler
 * told stands in for what no agent did. The caller clears the items.
 */
void store_read_job_items(struct store *store, const struct job *job, struct items *items);

/* Where a job's curves are. A host may have several. */
struct job_place {
    int64_t node, part;
    char host[LEDGER_NAME_BYTES];
};

/* By host. The caller frees *places. */
size_t store_find_job_places(struct store *store, int64_t job, struct job_place **places);

/* When a job was on a node, and whether it was alone there. */
struct stay {
    int64_t from_s, to_s; /* at least a second apart */
    bool shared;          /* another job was there at some time between */
};

struct stay store_read_stay(struct store *store, const struct job *job, int64_t node);
