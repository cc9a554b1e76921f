#include "server/api/job_list.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "server/api/shapes.h"

#define MOST_RANKED_JOBS 50000

/* The lowest comes first. */
struct standing {
    double value;
    int64_t key;
};

struct ranking {
    struct request *request;
    const struct job_search *search;
    struct standing after, *ranks;
    size_t count;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct standing *a = left, *b = right;
    int order = (a->value > b->value) - (a->value < b->value);
    return order ? order : (a->key < b->key) - (a->key > b->key);
}

static double figure_of(struct request *request, const struct job *job, enum job_sort sort)
{
    static const enum figure ratios[][2] = {
        [JOB_SORT_CPU_UTIL] = {SUM_CPU_USED_NS, SUM_CPU_OF_NS},
        [JOB_SORT_MEM_USED] = {SUM_MEM_USED_KIB_S, SUM_MEM_OF_KIB_S},
        [JOB_SORT_GPU_UTIL] = {SUM_GPU_USED_NS, SUM_GPU_OF_NS},
        [JOB_SORT_GPU_MEM_USED] = {SUM_GPU_MEM_USED_KIB_S, SUM_GPU_MEM_OF_KIB_S},
    };
    if (sort != JOB_SORT_CO2E)
        return figures_ratio(&job->figures, ratios[sort][0], ratios[sort][1]);
    if (!figures_basis(&job->figures, PART_COUNT))
        return NAN;
    struct impact impact = job_impact(request, job);
    return impact_co2e_g(&impact, 0);
}

/* The unknown come last either way, or jobs with no GPU would hide those that left theirs idle. */
static void rank_job(void *self, const struct job *job)
{
    struct ranking *ranking = self;
    double value = figure_of(ranking->request, job, ranking->search->sort);
    value = ranking->search->ascending ? value : -value;
    struct standing rank = {isnan(value) ? INFINITY : value, job->key};
    if (compare_ranks(&rank, &ranking->after) <= 0)
        return;
    struct standing *slot = ARRAY_ADD(ranking->ranks, ranking->count);
    if (slot)
        *slot = rank;
    else
        request_no_memory(ranking->request);
}

static struct ranking rank_all(struct request *request, const struct job_search *search)
{
    struct ranking ranking = {request, search, {-INFINITY}};
    struct job_search all = *search;
    char *value, next[JOB_CURSOR_BYTES] = "";
    if (search->after) {
        ranking.after.key = strtoll(search->after, &value, 10);
        ranking.after.value = strtod(value + (*value == ':'), NULL);
    }
    all.sort = JOB_SORT_START;
    all.after = NULL;
    all.limit = MOST_RANKED_JOBS;
    store_find_jobs(request->store, &all, rank_job, &ranking, next);
    if (ranking.count)
        qsort(ranking.ranks, ranking.count, sizeof *ranking.ranks, compare_ranks);
    return ranking;
}

void job_list_page(struct request *request, const struct job_search *search, job_fn *visit,
                   void *self, char next[JOB_CURSOR_BYTES])
{
    if (search->sort < JOB_SORT_CO2E) {
        store_find_jobs(request->store, search, visit, self, next);
        return;
    }
    next[0] = '\0';
    if (store_has_more_jobs(request->store, search, MOST_RANKED_JOBS)) {
        request_refuse(request, 400,
                       "at most %d jobs can be sorted by %s; choose a shorter period, an account "
                       "or a user",
                       MOST_RANKED_JOBS, job_sort_names[search->sort]);
        return;
    }
    struct ranking ranking = rank_all(request, search);
    for (size_t i = 0; i < ranking.count && i < search->limit; i++) {
        const struct standing *rank = &ranking.ranks[i];
        struct job_search one = {
            .from_ms = STORE_UNKNOWN, .to_ms = STORE_UNKNOWN, .key = rank->key, .limit = 1};
        store_find_jobs(request->store, &one, visit, self, next);
        if (i + 1 < ranking.count)
            snprintf(next, JOB_CURSOR_BYTES, "%" PRId64 ":%.17g", rank->key, rank->value);
    }
    free(ranking.ranks);
}
