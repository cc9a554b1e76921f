#include "server/store/jobs/job_search.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/store/jobs/posting.h"
#include "server/store/where.h"

#define QUIET_MS INT64_C(3600000) /* a job that has not ended may have run on for this long */

const char *const job_sort_names[] = {
    "start",    "runtime",  "end",      "nodes",        "energy", "id",
    "name",     "user",     "account",  "partition",    "state",  "co2e",
    "cpu_util", "mem_used", "gpu_util", "gpu_mem_used", NULL};
static const char *const sort_columns[JOB_SORT_CO2E] = {
    [JOB_SORT_START] = "at_ms",
    [JOB_SORT_RUNTIME] = "runtime_ms",
    [JOB_SORT_END] = "CASE WHEN end_ms < 0 THEN 9000000000000000 ELSE end_ms END",
    [JOB_SORT_NODES] = "nodes",
    [JOB_SORT_ENERGY] = "energy_j",
    /* Padded with zeros, so that 9 comes before 10. */
    [JOB_SORT_ID] = "substr('00000000000000000000' || id, length(id) + 1)",
    [JOB_SORT_NAME] = "name",
    [JOB_SORT_USER] = "username",
    [JOB_SORT_ACCOUNT] = "account",
    [JOB_SORT_PARTITION] = "queue",
    [JOB_SORT_STATE] = "state",
};

static void add_ids(struct where *where, const struct job_search *search)
{
    for (size_t i = 0; i < search->ids.count; i++) {
        struct value id = TEXT(search->ids.items[i]);
        where_bind(where, i ? " OR id = ?" : " AND (id = ?", id);
        where_bind(where, " OR (alias > '' AND alias = ?)", id);
        if (!search->with_tasks)
            continue;
        where_bind(where, " OR (alias > '' AND alias > ? || '_'", id);
        where_bind(where, " AND alias < ? || '`')", id);
        where_bind(where, " OR (alias > '' AND alias > ? || '+'", id);
        where_bind(where, " AND alias < ? || ',')", id);
    }
    where_add(where, search->ids.count ? ")" : "");
}

static void add_period(struct store *store, struct where *where, const struct job_search *search)
{
    if (search->to_ms >= 0)
        where_bind(where, " AND at_ms < ?", INT(search->to_ms));
    if (search->from_ms <= 0)
        return;
    int64_t longest_ms = store_get_number(store, LONGEST_JOB_CURSOR, 0);
    where_bind(where, " AND at_ms >= ?", INT(search->from_ms - longest_ms - QUIET_MS));
    where_bind(where, " AND (last_ms >= ?", INT(search->from_ms));
    where_bind(where, " OR (end_ms < 0 AND last_ms >= ?))", INT(search->from_ms - QUIET_MS));
}

/* A cursor is the last row's key and what it was sorted by, so rows that come meanwhile do no harm.
 */
static void add_order(struct where *where, const struct job_search *search)
{
    const char *column = sort_columns[search->sort];
    const char *direction = search->ascending ? " ASC" : " DESC";
    if (search->after) {
        char *value;
        int64_t key = strtoll(search->after, &value, 10);
        value += *value == ':';
        where_add(where, " AND (");
        where_add(where, column);
        where_bind(where, search->ascending ? ", key) > (?" : ", key) < (?",
                   search->sort >= JOB_SORT_ID       ? TEXT(value)
                   : search->sort == JOB_SORT_ENERGY ? REAL(strtod(value, NULL))
                                                     : INT(strtoll(value, NULL, 10)));
        where_bind(where, ", ?)", INT(key));
    }
    where_add(where, " ORDER BY ");
    where_add(where, column);
    where_add(where, direction);
    where_add(where, ", key");
    where_add(where, direction);
    where_bind(where, " LIMIT ?", INT(search->limit + 1));
}

/* Most people see only their own jobs. Said so, an index finds those among millions. */
static void add_own(struct store *store, struct where *where, const struct job_search *search)
{
    const char *viewer = search->filter.viewer;
    if (viewer && !search->ids.count &&
        !DB_NUMBER(store->db, 0, "SELECT 1 FROM members WHERE username = ? AND coordinator = 1",
                   TEXT(viewer)))
        where_bind(where, " AND username = ?", TEXT(viewer));
}

static void add_conditions(struct store *store, struct where *where,
                           const struct job_search *search)
{
    where_add(where, " FROM jobs WHERE 1 = 1");
    where_filter(where, &search->filter, true);
    where_among(where, "state", &search->states);
    where_among(where, "name", &search->job_names);
    add_own(store, where, search);
    add_ids(where, search);
    add_period(store, where, search);
    if (search->key)
        where_bind(where, " AND key = ?", INT(search->key));
    if (search->only_running)
        where_add(where, " AND end_ms < 0 AND start_ms >= 0");
    if (search->without_uploads)
        where_bind(where, " AND origin != ?", INT(JOB_FROM_UPLOAD));
    if (search->text)
        where_bind(where,
                   " AND length(replace(lower(name || ' ' || id || ' ' || alias), lower(?), '')) < "
                   "length(name || ' ' || id || ' ' || alias)",
                   TEXT(search->text));
}

static struct rows *start_search(struct store *store, const struct job_search *search)
{
    struct where where = {0};
    where_add(&where, "SELECT " JOB_FIELDS ", figures, key, ");
    where_add(&where, sort_columns[search->sort]);
    where_add(&where, " AS sorted");
    add_conditions(store, &where, search);
    add_order(&where, search);
    return where_query(store, &where);
}

void store_find_jobs(struct store *store, const struct job_search *search, job_fn *visit,
                     void *self, char next[JOB_CURSOR_BYTES])
{
    size_t count = 0;
    for (struct rows *rows = start_search(store, search); db_next(rows);) {
        struct job job;
        if (count++ == search->limit)
            continue;
        job_from_row(store, rows, &job);
        if (search->sort >= JOB_SORT_ID)
            snprintf(next, JOB_CURSOR_BYTES, "%" PRId64 ":%s", job.key,
                     db_text(rows, JOB_SELECTED));
        else
            snprintf(next, JOB_CURSOR_BYTES, "%" PRId64 ":%.17g", job.key,
                     db_real(rows, JOB_SELECTED));
        visit(self, &job);
    }
    if (count <= search->limit)
        next[0] = '\0';
}

void store_limit_search(struct store *store, int seconds, bool is_crowded)
{
    const char *cause = is_crowded ? "other long searches are going on; try again shortly"
                                   : "there are too many jobs to search or sort; choose a shorter "
                                     "period, an account or a user";
    db_limit_time(store->db,
                  (struct time_limit){seconds * NS_PER_S, is_crowded ? -EBUSY : -EINVAL, cause});
}

bool store_has_more_jobs(struct store *store, const struct job_search *search, int64_t most)
{
    struct where where = {0};
    bool has_more = false;
    where_add(&where, "SELECT 1");
    add_conditions(store, &where, search);
    where_bind(&where, " LIMIT 1 OFFSET ?", INT(most));
    for (struct rows *rows = where_query(store, &where); db_next(rows);)
        has_more = true;
    return has_more;
}
