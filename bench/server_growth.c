/* A whole day of a few nodes goes straight into a store, with the upkeep that a server would do. */
#include <stdlib.h>

#include "server/store/curves/curves.h"
#include "server/store/ingest/quarters.h"
#include "server/store/nodes.h"
#include "server_parts.h"

#define FOLDER "growth"
#define CURVE_TABLES "tbl_name = 'curve_hours'"
#define QUARTER_TABLES "tbl_name IN ('quarters', 'quarter_days')"
#define PASSING_TABLES "tbl_name IN ('curve_bundles', 'open_quarters')"

/* The pages of the tables and their indexes, but for the one that each has when it is empty. */
static double used_bytes(sqlite3 *db, const char *tables)
{
    char sql[512];
    snprintf(
        sql, sizeof sql,
        "SELECT total(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE path != '/' AND %s",
        tables);
    return sql_number(db, sql);
}

/* Returns how many samples of jobs' curves the hour has. */
static double store_hour(struct store *store, const struct fleet *fleet, int64_t *sent,
                         int64_t hour_tick)
{
    static struct fleet_message made;
    double samples = 0;
    for (int64_t tick = hour_tick + 1; tick <= hour_tick + HOUR_TICKS; tick++) {
        for (int node = 0; node < fleet->nodes; node++) {
            if (fleet_next_tick(fleet, node, sent[node]) > tick)
                continue;
            fleet_write(fleet, node, sent[node], &made);
            sent[node] = tick;
            store_ingest(store, &made.message, FLEET_CLUSTER, tick * TICK_S * 1000);
            for (size_t i = 0; i < made.message.job_count; i++) {
                const struct ledger_job *job = &made.message.jobs[i];
                samples +=
                    job->curve_count ? (double)(job->curve_count * job->curves->value_count) : 0;
            }
        }
    }
    return samples;
}

enum chore {
    PACK,
    FOLD,
    THIN
};

static double do_chore(struct store *store, enum chore chore, int64_t before_s)
{
    struct folding folding = {0};
    struct error err;
    double before_us = own_cpu_us();
    for (bool more = true; more;) {
        store_begin(store);
        more = chore == PACK   ? store_pack_curves(store, before_s)
               : chore == FOLD ? store_fold_quarters(store, before_s, &folding)
                               : store_thin_curves(store, before_s);
        must(store_commit(store, &err), &err);
    }
    return own_cpu_us() - before_us;
}

struct growth measure_growth(const struct fleet *fleet)
{
    struct store *store;
    struct error err;
    struct growth growth = {0};
    int64_t end_s = fleet->start_tick * TICK_S + DAY_S;
    int64_t *sent = calloc((size_t)fleet->nodes, sizeof *sent);
    double samples = 0, us = 0, node_kb = 1000.0 * fleet->nodes;
    if (!sent)
        give_up("out of memory");
    must(store_open(FOLDER, &store, &err), &err);
    for (int node = 0; node < fleet->nodes; node++)
        sent[node] = fleet->start_tick;
    for (int64_t tick = fleet->start_tick; tick * TICK_S < end_s; tick += HOUR_TICKS) {
        store_begin(store);
        samples += store_hour(store, fleet, sent, tick);
        must(store_commit(store, &err), &err);
        us += do_chore(store, PACK, tick * TICK_S);
    }
    us += do_chore(store, PACK, end_s);
    sqlite3 *db = sql_open(FOLDER "/jobwatt.db");
    growth.curves_kb = used_bytes(db, CURVE_TABLES) / node_kb;
    growth.job_sample_bytes =
        growth.curves_kb * node_kb / samples *
        sql_number(
            db, "SELECT total(length(body) * (part > 0)) / total(length(body)) FROM curve_hours");
    growth.unfolded_kb = used_bytes(db, QUARTER_TABLES) / node_kb;
    growth.upkeep_us =
        (us + do_chore(store, FOLD, end_s) + do_chore(store, THIN, end_s)) / fleet->nodes;
    growth.thinned_kb = used_bytes(db, CURVE_TABLES) / node_kb;
    growth.folded_kb = used_bytes(db, QUARTER_TABLES) / node_kb;
    growth.rest_kb =
        used_bytes(db, "NOT (" CURVE_TABLES " OR " QUARTER_TABLES " OR " PASSING_TABLES ")") /
        node_kb;
    sqlite3_close(db);
    store_close(store);
    free(sent);
    return growth;
}
