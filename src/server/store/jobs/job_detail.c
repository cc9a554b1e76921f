#include <stdlib.h>
#include <string.h>

#include "server/store/ingest/quarters.h"
#include "server/store/jobs/job_search.h"
#include "server/store/jobs/posting.h"
#include "server/store/rollup.h"

struct listener {
    profile_fn *visit;
    void *self;
};

static void give_slice(void *self, int64_t start_s, const struct figures *slice)
{
    const struct listener *listener = self;
    struct profile profile;
    profile.start_s = start_s;
    profile.count = 1;
    profile_set(&profile, 0, slice);
    listener->visit(listener->self, &profile);
}

void store_read_job_profile(struct store *store, const struct job *job, profile_fn *visit,
                            void *self)
{
    if (!job->reporting) {
        posting_spread(job, give_slice, &(struct listener){visit, self});
        return;
    }
    struct rows *rows =
        DB_QUERY(store->db, "SELECT start_s, host_uj, gpu_uj FROM job_quarters WHERE job = ?",
                 INT(job->key));
    while (db_next(rows)) {
        struct profile profile;
        profile.start_s = db_int(rows, 0);
        profile.count = 1;
        profile.host_j[0] = db_real(rows, 1) / 1e6;
        profile.gpu_j[0] = db_real(rows, 2) / 1e6;
        visit(self, &profile);
    }
}

static int compare_places(const void *left, const void *right)
{
    const struct job_place *a = left, *b = right;
    int order = strverscmp(a->host, b->host);
    return order ? order : (a->part > b->part) - (a->part < b->part);
}

size_t store_find_job_places(struct store *store, int64_t job, struct job_place **places)
{
    size_t count = 0;
    *places = NULL;
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT p.node, p.key, n.name FROM parts p JOIN nodes n ON n.key = p.node WHERE p.job = ?",
        INT(job));
    while (db_next(rows)) {
        struct job_place *place = STORE_ADD(store, *places, count);
        if (!place)
            continue;
        place->node = db_int(rows, 0);
        place->part = db_int(rows, 1);
        DB_COPY(place->host, rows, 2);
    }
    if (count)
        qsort(*places, count, sizeof **places, compare_places);
    return count;
}

/* Adding up whenever the list has doubled bounds it, however long the job and wide. */
static void keep_short(struct items *items, size_t *settled)
{
    if (items->count > 2 * *settled + 64) {
        items_add_up(items);
        *settled = items->count;
    }
}

struct gathering {
    struct items items;
    size_t settled;
};

static void gather(void *self, int64_t start_s, struct items *quarter)
{
    (void)start_s;
    struct gathering *gathering = self;
    for (size_t i = 0; i < quarter->count; i++)
        *items_add(&gathering->items, ITEM_WHOLE, "") = quarter->items[i];
    keep_short(&gathering->items, &gathering->settled);
}

static void read_place(struct store *store, const struct job_place *place, struct items *all)
{
    struct gathering gathering = {0};
    struct items *items = &gathering.items;
    items_add(items, ITEM_WHOLE, "");
    quarters_visit(store, place->node, place->part, gather, &gathering);
    items_add_up(items);
    for (size_t i = 0; i < items->count; i++) {
        struct item *item = items_add(all, ITEM_WHOLE, "");
        *item = items->items[i];
        if (item->kind != ITEM_STEP)
            TEXT_COPY(item->host, place->host);
    }
    all->failed |= items->failed;
    items_clear(items);
}

/* Steps have no host, so they come first, in the order of their ids; so do the told ones. */
static void add_told_steps(struct store *store, int64_t job, struct items *items)
{
    struct items told = {0};
    size_t at = 0, count = items->count;
    job_load_told(store, job, &told);
    for (size_t i = 0; i < told.count; i++) {
        struct item *step = &told.items[i];
        if (step->kind != ITEM_STEP)
            continue;
        while (at < count && !items->items[at].host[0] &&
               strverscmp(items->items[at].name, step->name) < 0)
            at++;
        if (at < count && !items->items[at].host[0] &&
            strcmp(items->items[at].name, step->name) == 0)
            step->figures.known = 0;
        *items_add(items, ITEM_STEP, "") = *step;
    }
    items_clear(&told);
    items_add_up(items);
}

void store_read_job_items(struct store *store, const struct job *job, struct items *items)
{
    if (!job->reporting) {
        job_load_told(store, job->key, items);
        return;
    }
    struct job_place *places;
    size_t count = store_find_job_places(store, job->key, &places), settled = 0;
    for (size_t i = 0; i < count; i++) {
        read_place(store, &places[i], items);
        keep_short(items, &settled);
    }
    free(places);
    items_add_up(items);
    add_told_steps(store, job->key, items);
    if (items->failed)
        store_no_memory(store);
}

struct stay store_read_stay(struct store *store, const struct job *job, int64_t node)
{
    struct stay stay = {0, 1};
    int64_t back_ms = store_get_number(store, LONGEST_JOB_CURSOR, 0) + DAY_MS;
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT own.from_ms, own.to_ms, (SELECT 1 FROM parts WHERE node = ?2 AND job != ?1 AND "
        "start_ms >= own.from_ms - ?3 AND start_ms < own.to_ms AND (end_ms < 0 OR end_ms > "
        "own.from_ms) LIMIT 1) FROM (SELECT min(start_ms) AS from_ms, max(CASE WHEN end_ms < 0 "
        "THEN ?4 ELSE end_ms END) AS to_ms FROM parts WHERE job = ?1 AND node = ?2) own",
        INT(job->key), INT(node), INT(back_ms), INT(job->last_ms));
    while (db_next(rows)) {
        stay = (struct stay){(db_int(rows, 0) + 500) / 1000, (db_int(rows, 1) + 500) / 1000,
                             db_int(rows, 2)};
        stay.to_s = stay.to_s > stay.from_s ? stay.to_s : stay.from_s + 1;
    }
    return stay;
}
