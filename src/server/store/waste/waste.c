/* Works out the jobs that are due. The reading holds up no writer; a stamp shows what it missed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "server/store/jobs/job_row.h"
#include "server/store/jobs/job_search.h"
#include "server/store/rollup.h"
#include "server/store/waste/evidence.h"
#include "server/store/waste/waste_rows.h"

/* Raise it when a rule changes, and all jobs are worked out anew. */
#define RULES_VERSION 2
#define RULES_CURSOR "waste/rules"
#define SWEEP_CURSOR "waste/swept" /* jobs with keys up to this have yet to be made due */

#define JOBS_AT_ONCE 500
#define BYTES_AT_ONCE (256U << 10)
#define READING_NS (200 * NS_PER_MS)

void waste_note(struct store *store, int64_t job)
{
    DB_RUN(store->db,
           "INSERT INTO waste_due VALUES (?, 0) ON CONFLICT (job) "
           "DO UPDATE SET stamp = waste_due.stamp + 1",
           INT(job));
}

static int64_t mark_of(const struct advice_limits *limits)
{
    char text[256];
    snprintf(text, sizeof text, "%g %g %g %g %g %g %g %g %g %u", limits->min_runtime_s,
             limits->tail_pct, limits->idle_gpu_pct, limits->busy_gpu_pct, limits->gpu_memory_pct,
             limits->imbalance_pct, limits->cores_pct, limits->memory_pct, limits->throttling_pct,
             limits->skipped);
    return (int64_t)(text_hash(RULES_VERSION, text) >> 2) + 1;
}

static bool needs_sweep(struct store *store, const struct advice_limits *limits)
{
    return store_get_number(store, RULES_CURSOR, 0) != mark_of(limits) ||
           store_get_number(store, SWEEP_CURSOR, 0) > 0;
}

bool store_waste_is_pending(struct store *store, const struct advice_limits *limits)
{
    return DB_NUMBER(store->db, 0, "SELECT 1 FROM waste_due LIMIT ?", INT(1)) ||
           needs_sweep(store, limits);
}

/* From the latest job back, since recent periods are asked for most. */
static void sweep(struct store *store, const struct advice_limits *limits)
{
    int64_t last = store_get_number(store, SWEEP_CURSOR, 0);
    if (store_get_number(store, RULES_CURSOR, 0) != mark_of(limits)) {
        last = DB_NUMBER(store->db, 0, "SELECT key FROM jobs ORDER BY key DESC LIMIT ?", INT(1));
        store_set_number(store, RULES_CURSOR, mark_of(limits));
    }
    int64_t below = last > JOBS_AT_ONCE ? last - JOBS_AT_ONCE : 0;
    DB_RUN(store->db,
           "INSERT INTO waste_due SELECT key, 0 FROM jobs WHERE key > ? AND key <= ? "
           "ON CONFLICT DO NOTHING",
           INT(below), INT(last));
    store_set_number(store, SWEEP_CURSOR, below);
}

struct verdict {
    int64_t key, stamp, end_s;
    int64_t subject; /* 0 if the job has no advice */
    double energy_j;
    struct bytes body;
};

struct course {
    struct bytes *body;
    int64_t last_s;
};

static void write_course(void *self, const struct profile *profile)
{
    struct course *course = self;
    for (size_t i = 0; i < profile->count; i++) {
        int64_t start_s = profile->start_s + (int64_t)i * QUARTER_S;
        bytes_put_number(course->body, (start_s - course->last_s) / QUARTER_S);
        bytes_put_number(course->body,
                         (wide)round(1000 * (profile->host_j[i] + profile->gpu_j[i])));
        course->last_s = start_s;
    }
}

static void judge(struct store *store, const struct advice_limits *limits, struct verdict *verdict)
{
    struct job job;
    struct advice_list list;
    if (!job_load(store, verdict->key, &job) || job.facts.end_ms < 0 ||
        job.origin == JOB_FROM_UPLOAD)
        return;
    store_advise(store, &job, limits, &list);
    if (!list.count)
        return;
    struct job_stakes stakes = {.energy_j = fmax(figures_joules(&job.figures, PART_COUNT), 0)};
    for (const struct advice *advice = list.items; advice < list.items + list.count; advice++) {
        stakes.kinds |= 1U << advice->kind;
        if (isnan(advice->energy_j) || !(stakes.energy_j > 0))
            continue;
        stakes.measured |= 1U << advice->kind;
        stakes.modelled |= (unsigned)advice->modelled << advice->kind;
        stakes.shares[advice->kind] = advice->energy_j / stakes.energy_j;
        verdict->energy_j += advice->energy_j;
    }
    job_stakes_write(&stakes, &verdict->body);
    if (stakes.measured)
        store_read_job_profile(store, &job, write_course, &(struct course){&verdict->body});
    /* One that ends as a quarter hour does belongs to that quarter. */
    verdict->end_s = job.facts.end_ms > 0 ? (job.facts.end_ms - 1) / 1000 : 0;
    verdict->subject =
        db_first_int(rollup_ask_subject(store, SUBJECT_JOBS, job.facts.cluster, job.facts.account,
                                        job.facts.user, job.facts.partition),
                     0);
}

static size_t judge_due(struct store *store, const struct advice_limits *limits,
                        struct verdict *verdicts)
{
    size_t due = 0, count = 0;
    struct rows *rows = DB_QUERY(
        store->db, "SELECT job, stamp FROM waste_due ORDER BY job DESC LIMIT ?", INT(JOBS_AT_ONCE));
    while (db_next(rows))
        verdicts[due++] = (struct verdict){db_int(rows, 0), db_int(rows, 1)};
    int64_t until_ns = clock_monotonic_ns() + READING_NS;
    for (size_t bytes = 0;
         count < due && (!count || (bytes < BYTES_AT_ONCE && clock_monotonic_ns() < until_ns));) {
        judge(store, limits, &verdicts[count]);
        bytes += verdicts[count++].body.size;
    }
    return count;
}

static void keep(struct store *store, const struct verdict *verdict, struct waste_changes *changes)
{
    const struct bytes *body = &verdict->body;
    int64_t subject = verdict->subject;
    /* A job that has changed since the reading stays due. */
    DB_RUN(store->db, "DELETE FROM waste_due WHERE job = ? AND stamp = ?", INT(verdict->key),
           INT(verdict->stamp));
    bool had = false;
    struct rows *rows = DB_QUERY(
        store->db, "SELECT subject, end_s, body FROM waste_jobs WHERE job = ?", INT(verdict->key));
    for (; db_next(rows); had = true)
        waste_post(store, db_int(rows, 0), db_int(rows, 1), store_reader(rows, 2), -1, changes);
    if (had)
        DB_RUN(store->db, "DELETE FROM waste_jobs WHERE job = ?", INT(verdict->key));
    if (!subject)
        return;
    DB_RUN(store->db, "INSERT INTO waste_jobs VALUES (?, ?, ?, ?, ?, ?)", INT(verdict->key),
           INT(subject), INT(floor_to(verdict->end_s, DAY_S)), INT(verdict->end_s),
           REAL(verdict->energy_j), store_blob(store, body));
    waste_post(store, subject, verdict->end_s, bytes_reader(body), 1, changes);
}

int store_work_out_waste(struct store *store, const struct advice_limits *limits, struct error *err)
{
    struct verdict *verdicts = malloc(JOBS_AT_ONCE * sizeof *verdicts);
    if (!verdicts)
        return error_no_memory(err);
    store_begin_reading(store);
    size_t count = judge_due(store, limits, verdicts);
    bool sweeps = !count && needs_sweep(store, limits);
    int rc = store_commit(store, err);
    if (rc == 0 && (count || sweeps)) {
        struct waste_changes changes = {0};
        store_begin(store);
        for (size_t i = 0; i < count; i++)
            keep(store, &verdicts[i], &changes);
        waste_flush(store, &changes);
        if (sweeps)
            sweep(store, limits);
        rc = store_commit(store, err);
    }
    for (size_t i = 0; i < count; i++)
        bytes_clear(&verdicts[i].body);
    free(verdicts);
    return rc < 0 ? rc : count || sweeps;
}
