/* Sums of waste come from the days' rows alone; the worst jobs, from the few days that can hold
 * one.
 */
#include <stdlib.h>

#include "server/store/waste/waste_rows.h"
#include "server/store/where.h"

static struct rows *query_days(struct store *store, int64_t subject,
                               const struct waste_query *query)
{
    return DB_QUERY(
        store->db,
        "SELECT day_s, body FROM waste_days WHERE subject = ? AND day_s >= ? AND day_s < ?",
        INT(subject), INT(floor_to(query->from_s, DAY_S)), INT(query->to_s));
}

/* The consecutive quarter hours of one series. */
struct run {
    int64_t series;
    struct profile profile;
};

static void end_run(struct run *run, const struct waste_visitor *visitor)
{
    int64_t index = run->series - SERIES_ENERGY;
    if (run->profile.count)
        visitor->energy(visitor->self, (enum advice_kind)(index / 2), index % 2, &run->profile);
    run->profile.count = 0;
}

static void extend_run(struct run *run, int64_t series, int64_t at_s, int64_t mj,
                       const struct waste_visitor *visitor)
{
    struct profile *profile = &run->profile;
    if (series != run->series || at_s != profile->start_s + (int64_t)profile->count * QUARTER_S)
        end_run(run, visitor);
    run->series = series;
    profile->start_s = profile->count ? profile->start_s : at_s;
    profile->host_j[profile->count++] = (double)mj / 1000;
}

void store_read_waste(struct store *store, int64_t subject, const struct waste_query *query,
                      const struct waste_visitor *visitor)
{
    struct run run = {0};
    for (struct rows *rows = query_days(store, subject, query); db_next(rows);) {
        struct reader reader = store_reader(rows, 1);
        int64_t day_s = db_int(rows, 0);
        for (struct cell cell = {0}; cell_read(&cell, &reader);) {
            int64_t series = cell.place / DAY_QUARTERS, sets = series - SERIES_JOBS;
            int64_t at_s = day_s + cell.place % DAY_QUARTERS * QUARTER_S;
            if (series < SERIES_ENERGY || at_s < query->from_s || at_s >= query->to_s)
                continue;
            if (sets < 0 && query->kinds >> (series - SERIES_ENERGY) / 2 & 1)
                extend_run(&run, series, at_s, cell.value, visitor);
            else if (sets >= 0 && sets & query->kinds)
                visitor->jobs(visitor->self, (unsigned)sets & query->kinds,
                              (unsigned)(sets >> MOST_KINDS) & query->kinds, cell.value);
        }
        end_run(&run, visitor);
        store_check(store, &reader);
    }
}

struct day {
    int64_t subject, day_s;
    double bound_j;
};

static double read_bound_j(struct reader reader, unsigned kinds)
{
    double sum = 0;
    for (struct cell cell = {0}; cell_read(&cell, &reader);) {
        int64_t series = cell.place / DAY_QUARTERS;
        if (series >= SERIES_BOUND_OF_ALL)
            return (series == SERIES_BOUND_OF_ALL ? fmin(sum, (double)cell.value) : sum) / 1000;
        sum += kinds >> series & 1 ? (double)cell.value : 0;
    }
    return sum / 1000;
}

/* A subject is given a job's columns, so that the rule for seeing jobs applies to it. */
static size_t list_days(struct store *store, const struct waste_query *query, struct day **days)
{
    size_t count = 0;
    struct where where = {0};
    where_bind(&where,
               "SELECT key FROM (SELECT key, cluster, account, queue, name AS username FROM "
               "subjects WHERE kind = ?) jobs WHERE 1 = 1",
               INT(SUBJECT_JOBS));
    where_filter(&where, query->filter, true);
    for (struct rows *subjects = where_query(store, &where); db_next(subjects);) {
        int64_t subject = db_int(subjects, 0);
        for (struct rows *rows = query_days(store, subject, query); db_next(rows);) {
            struct day *day = STORE_ADD(store, *days, count);
            if (day)
                *day = (struct day){subject, db_int(rows, 0),
                                    read_bound_j(store_reader(rows, 1), query->kinds)};
        }
    }
    return count;
}

static int by_bound(const void *left, const void *right)
{
    const struct day *a = left, *b = right;
    if (a->bound_j != b->bound_j)
        return a->bound_j > b->bound_j ? -1 : 1;
    if (a->day_s != b->day_s)
        return a->day_s > b->day_s ? -1 : 1;
    return (a->subject > b->subject) - (a->subject < b->subject);
}

struct ranking {
    struct wasteful_job *jobs;
    size_t count, most;
};

/* What a job must exceed to get in. */
static double threshold_j(const struct ranking *ranking)
{
    return ranking->count < ranking->most ? 0 : ranking->jobs[ranking->most - 1].energy_j;
}

static void rank(struct ranking *ranking, struct wasteful_job job)
{
    if (!(job.energy_j > threshold_j(ranking)))
        return;
    ranking->count += ranking->count < ranking->most;
    size_t at = ranking->count - 1;
    for (; at > 0 && ranking->jobs[at - 1].energy_j < job.energy_j; at--)
        ranking->jobs[at] = ranking->jobs[at - 1];
    ranking->jobs[at] = job;
}

static void rank_day(struct store *store, const struct waste_query *query, const struct day *day,
                     struct ranking *ranking)
{
    struct rows *rows = DB_QUERY(store->db,
                                 "SELECT job, body FROM waste_jobs WHERE subject = ? AND day_s = ? "
                                 "AND energy_j > ? AND end_s >= ? AND end_s < ? ORDER BY job DESC",
                                 INT(day->subject), INT(day->day_s), REAL(threshold_j(ranking)),
                                 INT(query->from_s), INT(query->to_s));
    while (db_next(rows)) {
        struct job_stakes stakes;
        struct reader reader = store_reader(rows, 1);
        job_stakes_read(&stakes, &reader);
        store_check(store, &reader);
        struct wasteful_job job = {db_int(rows, 0), stakes.kinds & query->kinds,
                                   (stakes.modelled & query->kinds) != 0};
        for (int kind = 0; kind < ADVICE_KINDS; kind++)
            job.energy_j += job.kinds >> kind & 1 ? stakes.shares[kind] * stakes.energy_j : 0;
        rank(ranking, job);
    }
}

size_t store_find_wasteful_jobs(struct store *store, const struct waste_query *query,
                                struct wasteful_job *jobs, size_t most)
{
    struct ranking ranking = {jobs, 0, most};
    struct day *days = NULL;
    size_t count = most ? list_days(store, query, &days) : 0;
    if (count)
        qsort(days, count, sizeof *days, by_bound);
    /* Bounds are rounded up, which must not send it through all the days of equal jobs. */
    for (size_t i = 0; i < count && days[i].bound_j > threshold_j(&ranking) * (1 + 1e-6); i++)
        rank_day(store, query, &days[i], &ranking);
    free(days);
    return ranking.count;
}
