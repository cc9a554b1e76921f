#include "server/store/jobs/posting.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/store/ingest/quarters.h"
#include "server/store/rollup.h"

#define QUARTER_MS (QUARTER_S * INT64_C(1000))

int64_t posting_subject(struct store *store, const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    if (job->origin == JOB_FROM_UPLOAD)
        return 0;
    return rollup_subject(store, SUBJECT_JOBS, facts->cluster, facts->account, facts->user,
                          facts->partition);
}

bool posting_same_subject(const struct job *a, const struct job *b)
{
    return strcmp(a->facts.cluster, b->facts.cluster) == 0 &&
           strcmp(a->facts.account, b->facts.account) == 0 &&
           strcmp(a->facts.user, b->facts.user) == 0 &&
           strcmp(a->facts.partition, b->facts.partition) == 0;
}

static void post_start(struct store *store, const struct job *job, int64_t subject, int sign)
{
    struct figures start;
    start.known = 0;
    if (job->facts.start_ms < 0 && job_runtime_ms(job) <= 0)
        return;
    figures_put(&start, SUM_JOBS, 1);
    if (job->facts.end_ms >= 0)
        figures_put(&start, SUM_WALL_NS, (wide)job_runtime_ms(job) * NS_PER_MS);
    /* Nodes that no agent reported lower the coverage of the totals too. */
    if (job->facts.end_ms >= 0 && job->reporting && job->facts.nodes > job->reporting)
        figures_put(&start, SUM_RUN_NS,
                    start.values[SUM_WALL_NS] * (job->facts.nodes - job->reporting));
    rollup_add(store, subject, floor_to(job_time_ms(job) / 1000, QUARTER_S), &start, sign);
}

void posting_move_start(struct store *store, const struct job *before, const struct job *after)
{
    int64_t subject = posting_subject(store, after);
    post_start(store, before, subject, -1);
    post_start(store, after, subject, 1);
}

static bool is_count(unsigned figure)
{
    return figure < SUM_RUN_NS || (figure >= SUM_TERMS && figure < SUM_MODELLED_UJ);
}

/* Without forming value * part, which may not fit. */
static wide portion(wide value, int64_t part, int64_t whole)
{
    return value / whole * part + value % whole * part / whole;
}

void posting_spread(const struct job *job, slice_fn *visit, void *self)
{
    int64_t from_ms = job_time_ms(job);
    int64_t span_ms = job->last_ms > from_ms ? job->last_ms - from_ms : 1;
    struct figures slice = job->figures;
    wide given[FIGURE_COUNT] = {0};
    for (int64_t at_ms = floor_to(from_ms, QUARTER_MS); at_ms < from_ms + span_ms;
         at_ms += QUARTER_MS) {
        int64_t done_ms = at_ms + QUARTER_MS - from_ms;
        for (unsigned i = 0; i < FIGURE_COUNT; i++) {
            if (!figures_have(&slice, i) || is_count(i))
                continue;
            wide due =
                portion(job->figures.values[i], done_ms < span_ms ? done_ms : span_ms, span_ms);
            slice.values[i] = due - given[i];
            given[i] = due;
        }
        visit(self, at_ms / 1000, &slice);
    }
}

struct posting {
    struct store *store;
    struct job *job;
    int64_t subject;
    int sign;
};

static void roll_slice(void *self, int64_t start_s, const struct figures *slice)
{
    const struct posting *posting = self;
    rollup_add(posting->store, posting->subject, start_s, slice, posting->sign);
}

static void add_slice(void *self, int64_t start_s, const struct figures *slice)
{
    const struct posting *posting = self;
    posting_add(posting->store, posting->job, posting->subject, start_s, slice);
}

struct slicing {
    slice_fn *visit;
    void *self;
};

static void give_total(void *self, int64_t start_s, struct items *items)
{
    const struct slicing *slicing = self;
    struct figures slice = {0};
    items_total(items, &slice);
    slicing->visit(slicing->self, start_s, &slice);
}

static void visit_quarters(struct store *store, int64_t job, slice_fn *visit, void *self)
{
    struct rows *rows = DB_QUERY(store->db, "SELECT node, key FROM parts WHERE job = ?", INT(job));
    while (db_next(rows))
        quarters_visit(store, db_int(rows, 0), db_int(rows, 1), give_total,
                       &(struct slicing){visit, self});
}

void posting_add(struct store *store, struct job *job, int64_t subject, int64_t start_s,
                 const struct figures *change)
{
    wide gpu_uj = figures_uj(change, COMPONENT_GPU);
    figures_add(&job->figures, change, 1);
    rollup_add(store, subject, start_s, change, 1);
    DB_RUN(store->db,
           "INSERT INTO job_quarters VALUES (?1, ?2, ?3, ?4) ON CONFLICT (job, start_s) DO UPDATE "
           "SET host_uj = job_quarters.host_uj + ?3, gpu_uj = job_quarters.gpu_uj + ?4",
           INT(job->key), INT(start_s), REAL((double)(figures_uj(change, PART_COUNT) - gpu_uj)),
           REAL((double)gpu_uj));
}

void posting_withdraw(struct store *store, const struct job *job)
{
    if (!job->key || job->origin == JOB_FROM_UPLOAD)
        return;
    struct posting posting = {store, NULL, posting_subject(store, job), -1};
    post_start(store, job, posting.subject, -1);
    if (!job->reporting) {
        posting_spread(job, roll_slice, &posting);
        return;
    }
    visit_quarters(store, job->key, roll_slice, &posting);
    DB_RUN(store->db, "DELETE FROM job_quarters WHERE job = ?", INT(job->key));
}

static void learn_text(char *to, size_t size, const char *from, bool overrides)
{
    if (from[0] && (!to[0] || overrides))
        text_copy(to, size, from);
}

void posting_learn(struct job *job, const struct part *part)
{
    struct job_facts *facts = &job->facts;
    bool overrides = part->verified && !job->verified;
    learn_text(facts->cluster, sizeof facts->cluster, part->cluster,
               strcmp(facts->cluster, STORE_ANY_CLUSTER) == 0);
    learn_text(facts->user, sizeof facts->user, part->user, overrides);
    learn_text(facts->account, sizeof facts->account, part->account, overrides);
    learn_text(facts->partition, sizeof facts->partition, part->partition, overrides);
    learn_text(facts->name, sizeof facts->name, part->name, overrides);
    if (part->uid >= 0 && (facts->uid < 0 || overrides))
        facts->uid = part->uid;
    if (part->restart >= 0 && (facts->restart < 0 || overrides))
        facts->restart = part->restart;
    job->verified |= part->verified;
    job->partial |= part->partial;
    if (job->origin == JOB_FROM_AGENTS && (facts->start_ms < 0 || part->start_ms < facts->start_ms))
        facts->start_ms = part->start_ms;
    if (part->last_ms > job->last_ms)
        job->last_ms = part->last_ms;
}

static void count_known(int64_t *sum, int64_t term, int sign)
{
    if (term >= 0 && __builtin_add_overflow(*sum < 0 ? 0 : *sum, sign * term, sum))
        *sum = INT64_MAX;
}

void posting_count(struct job *job, const struct part *part, int sign)
{
    job->reporting += sign;
    job->running += part->end_ms < 0 ? sign : 0;
    if (job->origin != JOB_FROM_AGENTS)
        return;
    job->facts.nodes = job->reporting;
    count_known(&job->facts.cpus, part->cpus, sign);
    count_known(&job->facts.mem_bytes, part->mem_bytes, sign);
    count_known(&job->facts.gpus, part->gpus, sign);
}

void posting_conclude(struct store *store, struct job *job)
{
    struct job_facts *facts = &job->facts;
    if (job->origin == JOB_FROM_AGENTS) {
        TEXT_COPY(facts->state, job->running ? "RUNNING" : "ENDED");
        facts->end_ms =
            job->running ? STORE_UNKNOWN
                         : DB_NUMBER(store->db, job->last_ms,
                                     "SELECT max(end_ms) FROM parts WHERE job = ?", INT(job->key));
    }
    int64_t told_ms = job_time_ms(job) + (facts->elapsed_ms > 0 ? facts->elapsed_ms : 0);
    if (facts->end_ms >= 0)
        job->last_ms = facts->end_ms;
    else if (told_ms > job->last_ms)
        job->last_ms = told_ms;
}

/* Of several parts on one node, as after an agent lost its state, the last tells how it stands. */
static void count_parts(struct store *store, struct job *job)
{
    struct part *parts;
    size_t count = part_load_all(store, job->key, &parts);
    job->reporting = job->running = job->partial = job->last_ms = 0;
    if (job->origin == JOB_FROM_AGENTS)
        job->facts.start_ms = job->facts.cpus = job->facts.mem_bytes = job->facts.gpus =
            STORE_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        posting_learn(job, &parts[i]);
        if (i + 1 == count || parts[i + 1].node != parts[i].node)
            posting_count(job, &parts[i], 1);
    }
    free(parts);
}

void posting_post(struct store *store, struct job *job)
{
    count_parts(store, job);
    if (!job->reporting && job->origin == JOB_FROM_AGENTS) {
        job_delete(store, job->key);
        return;
    }
    posting_conclude(store, job);
    struct posting posting = {store, job, posting_subject(store, job), 1};
    post_start(store, job, posting.subject, 1);
    job->figures.known = 0;
    if (job->reporting) {
        visit_quarters(store, job->key, add_slice, &posting);
    } else {
        struct items told = {0};
        job_load_told(store, job->key, &told);
        items_total(&told, &job->figures);
        items_clear(&told);
        if (posting.subject)
            posting_spread(job, roll_slice, &posting);
    }
    job_save(store, job);
}
