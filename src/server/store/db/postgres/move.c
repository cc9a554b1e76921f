#include "server/store/db/move.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/store/db/postgres/copy.h"
#include "server/store/db/sqlite.h"
#include "server/store/figures.h"
#include "server/store/internal.h"

#define ROWS_AT_ONCE 2000

/* Of one table on one side. The rows' hashes are added, so their order does not matter. */
struct tally {
    int64_t rows;
    uint64_t hashes;
};

struct move {
    struct db *from, *to;
    move_progress_fn *tell;
    void *self;
    int64_t done, all;
};

static struct rows *ask_about(struct db *db, const char *before, const char *table)
{
    char sql[256];
    snprintf(sql, sizeof sql, "%s %s", before, table);
    return db_query_once(db, sql, NULL, 0);
}

static uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t hash_value(uint64_t hash, struct value value)
{
    uint64_t word = (uint64_t)value.whole;
    if (value.type == VALUE_TEXT)
        word = text_hash(0, value.data);
    if (value.type == VALUE_REAL)
        memcpy(&word, &value.real, sizeof word);
    for (int64_t i = 0; value.type == VALUE_BLOB && i < value.whole; i++)
        word = stir(word, ((const uint8_t *)value.data)[i]);
    return stir(stir(hash, value.type), word);
}

static void count_row(struct move *move, const char *table, struct rows *rows, struct tally *tally)
{
    uint64_t hash = 0;
    for (int i = 0, count = db_columns(rows); i < count; i++)
        hash = hash_value(hash, db_value(rows, i));
    tally->rows++;
    tally->hashes += hash;
    if (move->done++ % ROWS_AT_ONCE == 0)
        move->tell(move->self, table, move->done, move->all);
}

/* PostgreSQL would otherwise send the whole of an answer at once. */
static struct rows *fetch(struct db *db)
{
    char sql[64];
    snprintf(sql, sizeof sql, "FETCH %d FROM moved", ROWS_AT_ONCE);
    return db_query_once(db, sql, NULL, 0);
}

static struct tally read_back(struct move *move, const char *table)
{
    struct tally tally = {0};
    db_drain(ask_about(move->to, "DECLARE moved NO SCROLL CURSOR FOR SELECT * FROM", table));
    for (int64_t before = -1; tally.rows > before;) {
        before = tally.rows;
        for (struct rows *rows = fetch(move->to); db_next(rows);)
            count_row(move, table, rows, &tally);
    }
    db_script(move->to, "CLOSE moved");
    return tally;
}

/* A key that AUTOINCREMENT has given and that was deleted must not come back. */
static void continue_keys(struct move *move, const char *table)
{
    if (!DB_NUMBER(move->to, 0,
                   "SELECT 1 FROM pg_attribute WHERE attrelid = ?::regclass AND attidentity = 'd'",
                   TEXT(table)))
        return;
    DB_RUN(move->to, "SELECT setval(pg_get_serial_sequence(?, 'key'), greatest(?, ?) + 1, false)",
           TEXT(table), INT(db_first_int(ask_about(move->from, "SELECT max(key) FROM", table), 0)),
           INT(DB_NUMBER(move->from, 0, "SELECT seq FROM sqlite_sequence WHERE name = ?",
                         TEXT(table))));
}

static void move_table(struct move *move, const char *table)
{
    struct copy copy;
    struct tally sent = {0};
    copy_begin(&copy, move->to, table);
    for (struct rows *rows = ask_about(move->from, "SELECT * FROM", table); db_next(rows);) {
        copy_row(&copy, rows);
        count_row(move, table, rows, &sent);
        if (db_failed(move->to)) {
            db_stop(rows);
            break;
        }
    }
    copy_end(&copy);
    struct tally found = read_back(move, table);
    if (found.rows != sent.rows || found.hashes != sent.hashes) {
        char cause[256];
        snprintf(cause, sizeof cause, "the table %s does not read back as it was sent", table);
        db_fail(move->to, -EBADMSG, cause);
    }
    continue_keys(move, table);
    db_drain(ask_about(move->to, "ANALYZE", table));
}

static bool add_jobs(struct db *db, struct rows *rows, struct move_totals *totals)
{
    int64_t before = totals->jobs;
    while (db_next(rows)) {
        struct figures figures;
        store_read_figures(&(struct store){db}, store_reader(rows, 0), &figures);
        totals->jobs++;
        totals->jobs_uj += figures_uj(&figures, PART_COUNT);
    }
    return totals->jobs > before;
}

static void compare_totals(struct move *move, struct move_totals *totals)
{
    struct move_totals old = {0};
    add_jobs(move->from, db_query(move->from, "SELECT figures FROM jobs", NULL, 0), &old);
    db_script(move->to, "DECLARE moved NO SCROLL CURSOR FOR SELECT figures FROM jobs");
    while (add_jobs(move->to, fetch(move->to), totals)) {
    }
    if (old.jobs != totals->jobs || old.jobs_uj != totals->jobs_uj)
        db_fail(move->to, -EBADMSG, "the jobs' totals differ between the two databases");
}

static void move_tables(struct move *move, struct move_totals *totals)
{
    struct text_list tables = {0};
    struct rows *rows = db_query(move->from,
                                 "SELECT name FROM sqlite_master WHERE type = 'table' AND "
                                 "substr(name, 1, 7) != 'sqlite_' ORDER BY name",
                                 NULL, 0);
    while (db_next(rows)) {
        if (text_list_add(&tables, db_text(rows, 0)) < 0)
            db_fail(move->from, -ENOMEM, "out of memory");
    }
    for (size_t i = 0; i < tables.count; i++)
        totals->rows +=
            db_first_int(ask_about(move->from, "SELECT count(*) FROM", tables.items[i]), 0);
    totals->tables = (int64_t)tables.count;
    move->all = 2 * totals->rows;
    for (size_t i = 0; i < tables.count && !db_failed(move->to); i++)
        move_table(move, tables.items[i]);
    text_list_clear(&tables);
    compare_totals(move, totals);
}

static int move_all(struct move *move, struct move_totals *totals, struct error *err)
{
    db_begin(move->to, true);
    db_script(move->to, "SET LOCAL idle_in_transaction_session_timeout = 0;"
                        "SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on");
    if (db_version(move->to))
        db_fail(move->to, -EEXIST,
                "PostgreSQL has a site's tables already; name an empty database");
    db_migrate(move->to);
    db_begin(move->from, true);
    if (!db_failed(move->to)) {
        db_migrate(move->from);
        move_tables(move, totals);
    }
    /* So the old file stays fit for the version that wrote it. */
    int rc = db_end(move->from, false, err);
    int stored = db_end(move->to, rc == 0, rc == 0 ? err : NULL);
    return rc < 0 ? rc : stored;
}

/* A server that was started on it again would take messages that PostgreSQL never gets. */
static int set_aside(const char *folder, struct error *err)
{
    char path[PATH_MAX], aside[PATH_MAX];
    snprintf(path, sizeof path, "%s/" SQLITE_FILE, folder);
    snprintf(aside, sizeof aside, "%s/" SQLITE_MOVED_FILE, folder);
    if (rename(path, aside) == 0)
        return 0;
    return error_set(err, -EIO, "all is moved, but %s cannot be renamed to %s: %s", path, aside,
                     strerror(errno));
}

int store_move(const char *folder, const char *url, move_progress_fn *tell, void *self,
               struct move_totals *totals, struct error *err)
{
    struct move move = {.tell = tell, .self = self};
    *totals = (struct move_totals){0};
    int rc = sqlite_find(folder, err);
    if (rc == 0)
        rc = db_open(url, &move.to, err);
    if (rc == 0)
        rc = db_open(folder, &move.from, err);
    if (rc == 0 && (rc = sqlite_take_over(move.from, err)) == -EBUSY)
        error_format(err, "the database in %s is in use; stop the server first", folder);
    if (rc == 0 && (rc = move_all(&move, totals, err)) < 0)
        error_format(err, "%s; nothing is moved", err->text);
    if (rc == 0)
        rc = set_aside(folder, err);
    db_close(move.from);
    db_close(move.to);
    return rc;
}
