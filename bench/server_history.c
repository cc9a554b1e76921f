/* Millions of stored jobs, and the summary of one project among them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/store/jobs/jobs.h"
#include "server_parts.h"

#define PROJECT_JOBS_A_DAY 667
#define PROJECT_USERS 20
#define JOBS_A_USER 28 /* of the others, who each work for five hours a day */
#define FIRST_ID 100000000
#define SUMMARY_DAYS 90
#define SUMMARY_RUNS 21

struct attempt {
    struct job_facts facts;
    struct told_usage used;
};

static int64_t first_day_s(const struct history *history)
{
    return history->end_s - (int64_t)history->days * DAY_S;
}

/* The project's come first. All its users work in both partitions and around the clock. */
static void make_attempt(const struct history *history, int day, int index, struct attempt *attempt)
{
    struct job_facts *facts = &attempt->facts;
    uint64_t seed = mix((uint64_t)index, 5), user = (uint64_t)index / JOBS_A_USER;
    bool is_ours = index < PROJECT_JOBS_A_DAY, has_gpu = !is_ours || mix(seed, 1) % 2;
    int64_t run_s = 60 + (int64_t)(seed % (is_ours ? 7200 : 3600));
    int64_t start_s = (int64_t)(is_ours ? mix(seed, 2) % (uint64_t)(DAY_S - run_s)
                                        : mix(user, 2) % (17 * 3600) + mix(seed, 2) % (5 * 3600));
    *attempt =
        (struct attempt){job_no_facts, {ledger_no_usage, .gpu_util_pct = has_gpu ? 80 : NAN}};
    TEXT_COPY(facts->cluster, FLEET_CLUSTER);
    snprintf(facts->id, sizeof facts->id, "%d", FIRST_ID + day * history->jobs_a_day + index);
    if (is_ours) {
        snprintf(facts->user, sizeof facts->user, "u%d", 1001 + index % PROJECT_USERS);
        TEXT_COPY(facts->account, PROJECT);
    } else {
        fleet_name_user(user - PROJECT_JOBS_A_DAY / JOBS_A_USER, facts->user, facts->account);
    }
    TEXT_COPY(facts->partition, has_gpu ? "gpu" : "cpu");
    TEXT_COPY(facts->name, "train");
    TEXT_COPY(facts->state, "COMPLETED");
    TEXT_COPY(facts->exit_code, "0:0");
    snprintf(facts->node_list, sizeof facts->node_list, "n%05d", (int)(seed % 10000));
    facts->start_ms = (first_day_s(history) + (int64_t)day * DAY_S + start_s) * 1000;
    facts->submit_ms = facts->start_ms - 60000;
    facts->elapsed_ms = run_s * 1000;
    facts->end_ms = facts->start_ms + facts->elapsed_ms;
    facts->nodes = 1;
    facts->cpus = 16;
    facts->mem_bytes = INT64_C(64) << 30;
    facts->gpus = has_gpu;
    attempt->used.usage.cpu_ns = (uint64_t)run_s * 13 * NS_PER_S;
    attempt->used.usage.mem_peak_bytes = UINT64_C(50) << 30;
    attempt->used.unsplit =
        (struct energy){(uint64_t)run_s * (200 + seed % 300) * 1000000, BASIS_COUNTER};
}

static const struct {
    const char *name, *from;
} copied[] = {
    {"jobs", "days CROSS JOIN first_jobs"},
    {"told", "days CROSS JOIN first_told"},
    {"day_sums", "days CROSS JOIN first_day_sums"},
    /* In the order of the key, which appends. */
    {"quarter_sums",
     "subjects CROSS JOIN days CROSS JOIN first_quarter_sums ON subject = subjects.key"},
};

static void copy_table(sqlite3 *db, const struct history *history, size_t index)
{
    const char *table = copied[index].name;
    char sql[1024];
    snprintf(
        sql, sizeof sql,
        "SELECT group_concat(CASE WHEN name IN ('key', 'job') THEN 'first_%s.' || name || ' + day "
        "* %d' "
        "WHEN name = 'id' THEN 'id + day * %d' WHEN name = 'start_s' THEN 'start_s + day * 86400' "
        "WHEN name IN ('submit_ms', 'start_ms', 'end_ms', 'last_ms', 'at_ms') "
        "THEN name || ' + day * 86400000' ELSE name END) FROM pragma_table_info('%s')",
        table, history->jobs_a_day, history->jobs_a_day, table);
    sqlite3_stmt *columns = sql_prepare(db, sql);
    sqlite3_step(columns);
    snprintf(sql, sizeof sql, "%s", (const char *)sqlite3_column_text(columns, 0));
    sqlite3_finalize(columns);
    sql_run(db, "CREATE TEMP TABLE first_%s AS SELECT * FROM %s; DELETE FROM %s", table, table,
            table);
    if (strcmp(table, "quarter_sums") == 0)
        sql_run(db,
                "CREATE INDEX temp.by_subject ON first_quarter_sums (subject, start_s, figures)");
    sql_run(db, "INSERT INTO %s SELECT %s FROM %s", table, sql, copied[index].from);
}

static sqlite3 *open_folder(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jobwatt.db", folder);
    return sql_open(path);
}

void history_store(const char *folder, const struct history *history, int days)
{
    struct store *store;
    struct error err;
    must(store_open(folder, &store, &err), &err);
    store_begin(store);
    for (int day = 0; day < days; day++) {
        for (int index = 0; index < history->jobs_a_day; index++) {
            struct attempt attempt;
            make_attempt(history, day, index, &attempt);
            must(store_put_attempt(store, &attempt.facts, &attempt.used, NULL, 0, &err), &err);
        }
    }
    must(store_commit(store, &err), &err);
    store_close(store);
}

void history_copy(const char *folder, const struct history *history)
{
    sqlite3 *db = open_folder(folder);
    sql_run(
        db,
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -262144; PRAGMA temp_store = MEMORY;"
        "PRAGMA secure_delete = OFF; BEGIN; CREATE TEMP TABLE days AS WITH RECURSIVE d (day) AS "
        "(SELECT 0 UNION ALL SELECT day + 1 FROM d WHERE day + 1 < %d) SELECT day FROM d",
        history->days);
    for (size_t i = 0; i < ARRAY_LENGTH(copied); i++)
        copy_table(db, history, i);
    sql_run(db, "COMMIT");
    sqlite3_close(db);
}

void history_check(const struct history *history)
{
    history_store("copied", history, 1);
    history_copy("copied", history);
    history_store("stored", history, history->days);
    sqlite3 *db = open_folder("copied");
    sql_run(db, "ATTACH 'stored/jobwatt.db' AS stored");
    for (size_t i = 0; i <= ARRAY_LENGTH(copied); i++) {
        const char *table = i < ARRAY_LENGTH(copied) ? copied[i].name : "subjects";
        char sql[512];
        snprintf(sql, sizeof sql,
                 "SELECT (SELECT count(*) FROM (SELECT * FROM main.%s INTERSECT SELECT * FROM "
                 "stored.%s)) "
                 "* 1.0 / max((SELECT count(*) FROM main.%s), (SELECT count(*) FROM stored.%s))",
                 table, table, table, table);
        if (sql_number(db, sql) != 1)
            give_up("the copied rows of %s are not those that the store writes", table);
    }
    sqlite3_close(db);
}

/* Both ends cut a day, as those of "the last 90 days" do. */
static int64_t summary_end_s(const struct history *history)
{
    return history->end_s - DAY_S / 2;
}

#define SCAN_COLUMNS \
    "joules, facility, co2e, cost, run, nodes, cpu, cpu_held, mem_held, gpu, gpu_held"
#define SCAN_SUMS                                                                                  \
    "sum(joules), count(*), sum(facility), sum(co2e), sum(cost), sum(run), sum(nodes), sum(cpu), " \
    "sum(cpu_held), sum(mem_held), sum(gpu), sum(gpu_held) FROM jobs WHERE account = '" PROJECT    \
    "' AND at_ms >= ?1 AND at_ms < ?2"

static double time_scan(sqlite3 *db, const struct history *history, const char *sql)
{
    double ms[SUMMARY_RUNS];
    sqlite3_stmt *scan = sql_prepare(db, sql);
    sqlite3_bind_int64(scan, 1, (summary_end_s(history) - SUMMARY_DAYS * DAY_S) * 1000);
    sqlite3_bind_int64(scan, 2, summary_end_s(history) * 1000);
    for (size_t i = 0; i < SUMMARY_RUNS; i++) {
        double before_us = own_cpu_us();
        if (!(sql_step(scan) > 0))
            give_up("the scan found nothing");
        ms[i] = (own_cpu_us() - before_us) / 1e3;
    }
    sqlite3_finalize(scan);
    return median(ms, SUMMARY_RUNS);
}

/* A row for each job, with its carbon and cost worked out beforehand, and all of it in memory. */
struct summary_times summary_by_scan(const struct history *history)
{
    sqlite3 *db = sql_open(":memory:");
    sql_run(db, "CREATE TABLE jobs (account, at_ms, username, " SCAN_COLUMNS "); BEGIN");
    sqlite3_stmt *insert = sql_prepare(
        db, "INSERT INTO jobs VALUES ('" PROJECT "', ?1, ?2, ?3, ?3 * 1.2, ?3 * 1.3e-4, ?3 * 7e-8, "
            "?4, ?4, ?4 * 13, ?4 * 16, ?4 * 64, ?4 * ?5 * 0.8, ?4 * ?5)");
    for (int day = history->days - SUMMARY_DAYS - 1; day < history->days; day++) {
        for (int index = 0; index < PROJECT_JOBS_A_DAY; index++) {
            struct attempt attempt;
            make_attempt(history, day, index, &attempt);
            sqlite3_bind_int64(insert, 1, attempt.facts.start_ms);
            sqlite3_bind_text(insert, 2, attempt.facts.user, -1, SQLITE_STATIC);
            sqlite3_bind_double(insert, 3, (double)attempt.used.unsplit.uj / 1e6);
            sqlite3_bind_int64(insert, 4, attempt.facts.elapsed_ms / 1000);
            sqlite3_bind_int64(insert, 5, attempt.facts.gpus);
            sql_step(insert);
        }
    }
    sqlite3_finalize(insert);
    sql_run(db,
            "CREATE INDEX covering ON jobs (account, at_ms, username, " SCAN_COLUMNS "); COMMIT");
    struct summary_times times = {time_scan(db, history, "SELECT " SCAN_SUMS " GROUP BY username"),
                                  time_scan(db, history, "SELECT " SCAN_SUMS)};
    sqlite3_close(db);
    return times;
}

static double time_summary(const struct history *history, const struct server *server,
                           const char *group)
{
    double ms[SUMMARY_RUNS], joules = 0;
    for (int index = 0; index < PROJECT_JOBS_A_DAY; index++) {
        struct attempt attempt;
        make_attempt(history, 0, index, &attempt);
        joules += SUMMARY_DAYS * (double)attempt.used.unsplit.uj / 1e6;
    }
    for (size_t i = 0; i < SUMMARY_RUNS; i++) {
        double before_us = program_cpu_us(server->pid);
        json_object *answer = server_get(
            server, "usage?account=" PROJECT "&from=%" PRId64 "&to=%" PRId64 "%s",
            summary_end_s(history) - SUMMARY_DAYS * DAY_S, summary_end_s(history), group);
        ms[i] = (program_cpu_us(server->pid) - before_us) / 1e3;
        if (json_object_get_int(json_at(answer, "total.jobs")) !=
                SUMMARY_DAYS * PROJECT_JOBS_A_DAY ||
            fabs(json_object_get_double(json_at(answer, "total.energy_j.total")) / joules - 1) >
                1e-9)
            give_up("the summary is wrong: %s", json_object_get_string(json_at(answer, "total")));
        json_object_put(answer);
    }
    return median(ms, SUMMARY_RUNS);
}

struct summary_times summary_by_server(const struct history *history, const struct server *server)
{
    return (struct summary_times){time_summary(history, server, "&group=user"),
                                  time_summary(history, server, "")};
}
