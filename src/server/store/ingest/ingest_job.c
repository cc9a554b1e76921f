/* An agent's record of a job. The usual one, with new figures only, costs the same for any job. */
#include <stdlib.h>
#include <string.h>

#include "server/store/ingest/ingest.h"
#include "server/store/ingest/open_row.h"
#include "server/store/jobs/matching.h"
#include "server/store/jobs/posting.h"
#include "server/store/profiles.h"
#include "server/store/stacks.h"

const char *ingest_cluster_of(const struct ingest *ingest, const struct ledger_job *told)
{
    return !ingest->message->cluster[0] && told->cluster[0] ? told->cluster : ingest->cluster;
}

static void take_details(const struct ingest *ingest, const struct ledger_job *told,
                         struct part *part)
{
    part->epoch = ingest->epoch;
    part->sequence = ingest->sequence;
    part->end_ms = (int64_t)told->end_ms;
    part->last_ms = part->end_ms >= 0 ? part->end_ms : (int64_t)ingest->message->time_ms;
    part->restart = (int64_t)told->restart;
    part->uid = (int64_t)told->uid;
    part->cpus = (int64_t)told->cpus;
    part->mem_bytes = (int64_t)told->mem_bytes;
    part->verified = told->verified;
    part->partial = told->partial;
    TEXT_COPY(part->cluster, ingest_cluster_of(ingest, told));
    TEXT_COPY(part->user, told->user);
    TEXT_COPY(part->account, told->account);
    TEXT_COPY(part->partition, told->partition);
    TEXT_COPY(part->name, told->name);
}

static bool have_same_details(const struct part *a, const struct part *b)
{
    return a->end_ms == b->end_ms && a->restart == b->restart && a->uid == b->uid &&
           a->cpus == b->cpus && a->mem_bytes == b->mem_bytes && a->gpus == b->gpus &&
           a->verified == b->verified && a->partial == b->partial &&
           strcmp(a->cluster, b->cluster) == 0 && strcmp(a->user, b->user) == 0 &&
           strcmp(a->account, b->account) == 0 && strcmp(a->partition, b->partition) == 0 &&
           strcmp(a->name, b->name) == 0;
}

static void find_attempt(struct store *store, const struct part *part, struct job *job)
{
    struct job *jobs;
    size_t count = job_load_namesakes(store, part->id, &jobs);
    const struct job *found = match_part(store, part, jobs, count);
    *job = found ? *found : (struct job){.facts = job_no_facts};
    free(jobs);
    TEXT_COPY(job->facts.id, part->id);
}

/* A restart count or a cluster that became known only now shows that it was joined wrongly. */
static bool is_misplaced(const struct part *part, const struct part *old, const struct job *job)
{
    return (part->restart != old->restart && !match_restarts(part->restart, job->facts.restart)) ||
           !match_clusters(part->cluster, job->facts.cluster);
}

static void leave_attempt(struct store *store, const struct part *part, struct job *job)
{
    posting_withdraw(store, job);
    DB_RUN(store->db, "UPDATE parts SET job = 0 WHERE key = ?", INT(part->key));
    posting_post(store, job);
}

/* `old` is NULL if the part is new to the job. */
static void apply_details(struct store *store, struct part *part, const struct part *old,
                          struct job *job)
{
    struct job before = *job;
    posting_learn(job, part);
    bool has_sibling =
        DB_NUMBER(store->db, 0, "SELECT 1 FROM parts WHERE job = ? AND node = ? AND key != ?",
                  INT(job->key), INT(part->node), INT(part->key));
    bool brings_quarters = !old && part->key;
    bool anew =
        !before.reporting || has_sibling || brings_quarters || !posting_same_subject(&before, job);
    if (anew)
        posting_withdraw(store, &before);
    if (!job->key)
        job_save(store, job);
    part->job = job->key;
    part_save(store, part);
    if (anew) {
        posting_post(store, job);
        return;
    }
    if (old)
        posting_count(job, old, -1);
    posting_count(job, part, 1);
    posting_conclude(store, job);
    posting_move_start(store, &before, job);
    job_save(store, job);
}

static void settle_part(const struct ingest *ingest, const struct ledger_job *told,
                        struct part *part, struct job *job)
{
    struct store *store = ingest->store;
    *part = (struct part){.node = ingest->node, .start_ms = (int64_t)told->start_ms, .epoch = -1};
    TEXT_COPY(part->id, told->id);
    bool is_known = part_load(store, ingest->node, told->id, (int64_t)told->start_ms, part) &&
                    job_load(store, part->job, job);
    struct part old = *part;
    bool is_latest = is_later(ingest->epoch, ingest->sequence, part->epoch, part->sequence);
    if (is_latest)
        take_details(ingest, told, part);
    for (size_t i = 0; i < told->quarter_count; i++) {
        if ((int64_t)told->quarters[i].gpu_count > part->gpus)
            part->gpus = (int64_t)told->quarters[i].gpu_count;
    }
    if (is_known && have_same_details(part, &old)) {
        if (is_latest)
            open_row_put_stamp(store, part);
        if (job->facts.end_ms < 0 && part->last_ms > job->last_ms)
            job->last_ms = part->last_ms;
        return;
    }
    if (is_known && is_misplaced(part, &old, job)) {
        leave_attempt(store, part, job);
        is_known = false;
    }
    if (!is_known)
        find_attempt(store, part, job);
    apply_details(store, part, is_known ? &old : NULL, job);
}

static void list_items(const struct ledger_job *told, const struct ledger_job_quarter *quarter,
                       struct items *items)
{
    figures_put_usage(&items_add(items, ITEM_WHOLE, "")->figures, &quarter->usage, told->cpus,
                      told->mem_bytes);
    for (const struct ledger_gpu *gpu = quarter->gpus;
         gpu && gpu < quarter->gpus + quarter->gpu_count; gpu++) {
        struct item *item = items_add(items, ITEM_GPU, gpu->name);
        TEXT_COPY(item->label, gpu->uuid);
        TEXT_COPY(item->note, gpu->model);
        item->mem_total_bytes = (int64_t)gpu->mem_total_bytes;
        item->shared = gpu->shared;
        figures_put_gpu(&item->figures, gpu);
    }
    for (size_t i = 0; i < quarter->step_count; i++) {
        const struct ledger_step *step = &quarter->steps[i];
        struct item *item = items_add(items, ITEM_STEP, step->id);
        item->start_ms = (int64_t)step->start_ms;
        item->end_ms = (int64_t)step->end_ms;
        figures_put_usage(&item->figures, &step->usage, LEDGER_UNKNOWN, LEDGER_UNKNOWN);
    }
}

void ingest_job(const struct ingest *ingest, const struct ledger_job *told)
{
    struct store *store = ingest->store;
    struct part part;
    struct job job;
    settle_part(ingest, told, &part, &job);
    int64_t subject = posting_subject(store, &job);
    for (size_t i = 0; i < told->quarter_count; i++) {
        struct items items = {0};
        struct figures change, charged;
        int64_t start_s = (int64_t)told->quarters[i].start_s;
        list_items(told, &told->quarters[i], &items);
        if (!ingest_quarter(ingest, part.key, start_s, &items, &change))
            continue;
        posting_add(store, &job, subject, start_s, &change);
        charged.known = 0;
        figures_put(&charged, SUM_CHARGED_UJ, figures_uj(&change, PART_COUNT));
        ingest_books_change(ingest, start_s, &charged);
    }
    job_save_figures(store, &job);
    ingest_curves(ingest, part.key, told->curves, told->curve_count);
    ingest_profile(ingest, part.key, told);
    if (told->stacks_count)
        store_put_stacks(store, part.key, ingest->epoch, ingest->sequence, told->stacks);
}
