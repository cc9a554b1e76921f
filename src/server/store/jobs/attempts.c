/* What schedulers and uploads tell of jobs. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/store/jobs/matching.h"
#include "server/store/jobs/posting.h"

#define MOST_MS (JOB_MOST_DAYS * DAY_MS)
#define LAST_MS (LAST_TIME_S * 1000)

static int check_facts(const struct job_facts *facts, struct error *err)
{
    int64_t from_ms = facts->start_ms >= 0 ? facts->start_ms : facts->submit_ms;
    if (!facts->id[0])
        return error_set(err, -EINVAL, "the job has no id");
    if (facts->submit_ms > LAST_MS || facts->start_ms > LAST_MS || facts->end_ms > LAST_MS)
        return error_set(err, -EINVAL, "job %s has a time beyond the year 2200", facts->id);
    if (facts->end_ms >= 0 && facts->end_ms < facts->start_ms)
        return error_set(err, -EINVAL, "job %s ends before it starts", facts->id);
    if (facts->elapsed_ms > MOST_MS || (from_ms >= 0 && facts->end_ms - from_ms > MOST_MS))
        return error_set(err, -EINVAL, "job %s lasts over %d days", facts->id, JOB_MOST_DAYS);
    return 0;
}

static void put_used(struct figures *figures, const struct told_usage *used, int64_t run_ms,
                     const struct job_facts *held)
{
    struct ledger_usage usage = used->usage;
    usage.run_ns = run_ms > 0 ? (uint64_t)run_ms * NS_PER_MS : 0;
    figures_put_usage(figures, &usage, (uint64_t)held->cpus, (uint64_t)held->mem_bytes);
    figures_put_energy(figures, PART_UNSPLIT, used->unsplit);
    if (used->unsplit.basis && !figures_have(figures, SUM_COVERED_NS))
        figures_put(figures, SUM_COVERED_NS, usage.run_ns);
    figures->values[SUM_RUN_NS] *= held->nodes > 1 ? held->nodes : 1;
    figures->values[SUM_COVERED_NS] *= held->nodes > 1 ? held->nodes : 1;
    wide gpu_ns = held->gpus > 0 ? (wide)held->gpus * usage.run_ns : 0;
    if (gpu_ns)
        figures_put(figures, SUM_GPU_HELD_NS, gpu_ns);
    if (gpu_ns && used->gpu_util_pct >= 0 && used->gpu_util_pct <= 100) {
        figures_put(figures, SUM_GPU_USED_NS, (wide)((double)gpu_ns * used->gpu_util_pct / 100));
        figures_put(figures, SUM_GPU_OF_NS, gpu_ns);
    }
}

static bool is_measured(const struct figures *figures)
{
    enum basis basis = figures_basis(figures, PART_COUNT);
    return basis == BASIS_COUNTER || basis == BASIS_INTEGRATED;
}

struct telling {
    const struct job_facts *facts;
    const struct told_usage *used;
    const struct told_step *steps;
    size_t step_count;
};

#define FIGURES_BELOW(figure) ((UINT64_C(1) << (figure)) - 1)
#define ENERGY_FIGURES (FIGURES_BELOW(SUM_MODELLED_UJ + 1) & ~FIGURES_BELOW(SUM_COVERED_NS))

/* A later listing may have fewer columns. */
static void keep_what_is_left_out(struct figures *now, const struct figures *then,
                                  const struct told_usage *used)
{
    uint64_t kept = then->known & ~now->known & ~ENERGY_FIGURES;
    if (is_measured(then) && !is_measured(now) && !used->disowns_measured) {
        now->known &= ~ENERGY_FIGURES;
        kept |= then->known & ENERGY_FIGURES;
    }
    for (; kept; kept &= kept - 1) {
        unsigned figure = (unsigned)__builtin_ctzll(kept);
        figures_put(now, figure, then->values[figure]);
    }
}

static void merge_told(struct store *store, const struct job *job, const struct telling *telling,
                       bool had_ended)
{
    struct items items = {0};
    job_load_told(store, job->key, &items);
    size_t first_new = items.count;
    struct item *whole = items_add(&items, ITEM_WHOLE, "");
    const struct job_facts *facts = &job->facts;
    bool has_span = facts->elapsed_ms < 0 && facts->start_ms >= 0 && facts->end_ms >= 0;
    put_used(&whole->figures, telling->used,
             has_span ? facts->end_ms - facts->start_ms : facts->elapsed_ms, facts);
    if (had_ended && first_new)
        keep_what_is_left_out(&whole->figures, &items.items[0].figures, telling->used);
    for (size_t i = 0; i < telling->step_count; i++) {
        const struct told_step *step = &telling->steps[i];
        struct item *item = items_add(&items, ITEM_STEP, step->id);
        TEXT_COPY(item->label, step->name);
        TEXT_COPY(item->note, step->state);
        item->start_ms = step->start_ms;
        item->end_ms = step->end_ms;
        put_used(&item->figures, &step->used,
                 step->start_ms >= 0 ? step->end_ms - step->start_ms : 0, &job_no_facts);
    }
    for (size_t i = 0; i < items.count; i++)
        items.items[i].sequence = i >= first_new;
    items_keep_latest(&items);
    job_save_told(store, job->key, &items);
    items_clear(&items);
}

static void update_job(struct store *store, struct job *job, const struct telling *telling)
{
    struct job before = *job;
    job_facts_update(&job->facts, telling->facts);
    if (before.key && strcmp(job->facts.cluster, STORE_ANY_CLUSTER) == 0)
        TEXT_COPY(job->facts.cluster, before.facts.cluster);
    if (before.origin == JOB_FROM_AGENTS && telling->facts->end_ms < 0)
        job->facts.end_ms = STORE_UNKNOWN;
    job->origin = JOB_FROM_SCHEDULER;
    job->verified |= telling->facts->user[0] != '\0';
    if (!job->key)
        job_save(store, job);
    merge_told(store, job, telling,
               before.origin == JOB_FROM_SCHEDULER && before.facts.end_ms >= 0);
    if (before.reporting && posting_same_subject(&before, job)) {
        posting_conclude(store, job);
        posting_move_start(store, &before, job);
        job_save(store, job);
    } else {
        posting_withdraw(store, &before);
        posting_post(store, job);
    }
}

struct moves {
    struct move {
        int64_t part;
        size_t from, to;
    } * items;
    size_t count;
};

static void plan_moves(struct store *store, struct job *jobs, size_t count, size_t from,
                       struct moves *moves)
{
    struct part *parts;
    size_t part_count = part_load_all(store, jobs[from].key, &parts);
    for (size_t i = 0; i < part_count; i++) {
        const struct job *best = match_part_by_time(&parts[i], jobs, count);
        /* A part that knows its restart count is not taken from the attempt that has it. */
        if (!best || best == &jobs[from] ||
            (jobs[from].origin == JOB_FROM_AGENTS &&
             !match_restarts(parts[i].restart, best->facts.restart)))
            continue;
        struct move *move = STORE_ADD(store, moves->items, moves->count);
        if (move)
            *move = (struct move){parts[i].key, from, (size_t)(best - jobs)};
    }
    free(parts);
}

static bool is_touched(const struct moves *moves, size_t index)
{
    for (size_t i = 0; i < moves->count; i++) {
        if (moves->items[i].from == index || moves->items[i].to == index)
            return true;
    }
    return false;
}

/* The scheduler's times settle what the agents' alone left in doubt. */
static void reassign_parts(struct store *store, const char *id)
{
    struct job *jobs;
    struct moves moves = {0};
    size_t count = job_load_namesakes(store, id, &jobs);
    for (size_t i = 0; count > 1 && i < count; i++)
        plan_moves(store, jobs, count, i, &moves);
    for (size_t i = 0; i < count; i++) {
        if (is_touched(&moves, i))
            posting_withdraw(store, &jobs[i]);
    }
    for (size_t i = 0; i < moves.count; i++)
        DB_RUN(store->db, "UPDATE parts SET job = ? WHERE key = ?",
               INT(jobs[moves.items[i].to].key), INT(moves.items[i].part));
    for (size_t i = 0; i < count; i++) {
        if (is_touched(&moves, i))
            posting_post(store, &jobs[i]);
    }
    free(moves.items);
    free(jobs);
}

static bool is_stale(const struct job_facts *told, const struct job *job)
{
    return job->origin == JOB_FROM_SCHEDULER && told->end_ms < 0 &&
           (job->facts.end_ms >= 0 || (told->start_ms < 0 && job->facts.start_ms >= 0));
}

/*
 * A listing without raw ids has 18_0 for an id. Whichever comes first, both get the raw one.
 * Returns whether a stored attempt did, so that agents' parts may now be its own.
 */
static bool unite_ids(struct store *store, struct job_facts *facts)
{
    const char *shown = facts->alias[0] ? facts->alias : facts->id;
    if (!strpbrk(shown, "_+") || facts->start_ms < 0)
        return false;
    int64_t key = DB_NUMBER(
        store->db, 0,
        "SELECT key FROM jobs WHERE (id = ?1 OR (alias > '' AND alias = ?1)) AND id != ?2 AND "
        "start_ms = ?3 AND origin = ?4 AND (cluster = ?5 OR ?6 IN (cluster, ?5))",
        TEXT(shown), TEXT(facts->id), INT(facts->start_ms), INT(JOB_FROM_SCHEDULER),
        TEXT(facts->cluster), TEXT(STORE_ANY_CLUSTER));
    struct job kept;
    if (!key || !job_load(store, key, &kept))
        return false;
    if (!facts->alias[0]) {
        TEXT_COPY(facts->alias, facts->id);
        TEXT_COPY(facts->id, kept.facts.id);
        return false;
    }
    DB_RUN(store->db, "UPDATE jobs SET id = ?, alias = ? WHERE key = ? AND alias = ''",
           TEXT(facts->id), TEXT(facts->alias), INT(key));
    return true;
}

int store_put_attempt(struct store *store, const struct job_facts *told,
                      const struct told_usage *used, const struct told_step *steps,
                      size_t step_count, struct error *err)
{
    int rc = check_facts(told, err);
    if (rc < 0)
        return rc;
    struct job_facts facts = *told;
    if (!facts.cluster[0])
        TEXT_COPY(facts.cluster, STORE_ANY_CLUSTER);
    bool renamed = unite_ids(store, &facts);
    struct job fresh = {.facts = job_no_facts}, *jobs;
    size_t count = job_load_namesakes(store, facts.id, &jobs);
    struct job *job = match_attempt(&facts, jobs, count);
    job = job ? job : &fresh;
    bool moved = renamed || job->origin != JOB_FROM_SCHEDULER ||
                 job->facts.start_ms != facts.start_ms || job->facts.end_ms != facts.end_ms;
    if (!is_stale(&facts, job))
        update_job(store, job, &(struct telling){&facts, used, steps, step_count});
    free(jobs);
    if (count && moved)
        reassign_parts(store, facts.id);
    return 0;
}

int store_put_upload(struct store *store, const struct job_facts *facts, struct items *items,
                     struct error *err)
{
    int rc = check_facts(facts, err);
    if (rc < 0)
        return rc;
    struct job job = {.facts = *facts, .origin = JOB_FROM_UPLOAD};
    job.key = DB_NUMBER(store->db, 0,
                        "SELECT key FROM jobs WHERE id = ? AND origin = ? AND username = ? AND "
                        "name = ? AND start_ms = ?",
                        TEXT(facts->id), INT(JOB_FROM_UPLOAD), TEXT(facts->user), TEXT(facts->name),
                        INT(facts->start_ms));
    job_save(store, &job);
    items_add_up(items);
    job_save_told(store, job.key, items);
    posting_post(store, &job);
    return 0;
}
