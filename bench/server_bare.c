/*
 * The reference for ingest: each row that docs/reference/protocol.md merges by a key is one upsert,
 * into a table with that key. It parses nothing, keeps no sums, no sensors and no second index, and
 * starts empty. Commits are as large and as durable as the server's.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/pool.h"
#include "server_parts.h"

enum table {
    NODES,
    BOOKS,
    NICS,
    JOBS,
    QUARTERS,
    GPUS,
    STEPS,
    CURVES,
    TABLE_COUNT
};

#define USAGE "run, cpu_uj, dram_uj, gpu_uj, cpu, mem, mem_peak"

/* Each key begins with the node, and each row ends with the sequence. */
static const char *const columns[TABLE_COUNT][2] = {
    [NODES] = {"", "epoch, time, period, cpus, mem, gpus"},
    [BOOKS] = {", start, epoch", "run, cpu, m0, m1, m2, j0, j1, j2, i0, i1, i2, s0, s1, s2"},
    [NICS] = {", start, epoch, name", "tx, rx"},
    [JOBS] = {", id, start_ms", "end_ms, uid, cpus, mem, username, account, queue, name"},
    [QUARTERS] = {", id, start, epoch", USAGE ", read, write, w0, w1, w2, gpu_peak"},
    [GPUS] = {", id, start, epoch, name",
              "uuid, held, uj, watched, busy, mem_busy, mem, peak, temp"},
    [STEPS] = {", id, start, epoch, name", USAGE ", start_ms, end_ms"},
    [CURVES] = {", start, id, what, device", "step, points"},
};

struct bare {
    sqlite3_stmt *upserts[TABLE_COUNT], *row;
    int bound, node;
    const struct ledger_message *message;
    size_t rows;
};

static sqlite3_stmt *make_table(sqlite3 *db, enum table table)
{
    const char *key = columns[table][0], *rest = columns[table][1];
    char marks[128] = "?, ?, ?", news[512] = "excluded.", sql[2048];
    sql_run(db, "CREATE TABLE t%d (node%s, %s, sequence, PRIMARY KEY (node%s)) WITHOUT ROWID",
            table, key, rest, key);
    for (const char *at = key; *at; at++)
        snprintf(strchr(marks, '\0'), 4, "%s", *at == ',' ? ", ?" : "");
    for (const char *at = rest; *at; at++) {
        snprintf(strchr(marks, '\0'), 4, "%s", *at == ',' ? ", ?" : "");
        snprintf(strchr(news, '\0'), 12, "%c%s", *at, *at == ' ' ? "excluded." : "");
    }
    snprintf(sql, sizeof sql,
             "INSERT INTO t%d VALUES (%s) ON CONFLICT (node%s) DO UPDATE SET (%s, sequence) = "
             "(%s, excluded.sequence) WHERE excluded.sequence > sequence",
             table, marks, key, rest, news);
    return sql_prepare(db, sql);
}

static void put_numbers(struct bare *bare, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(bare->row, ++bare->bound, (int64_t)numbers[i]);
}

#define NUMBERS(...) \
    put_numbers(bare, (uint64_t[]){__VA_ARGS__}, ARRAY_LENGTH(((uint64_t[]){__VA_ARGS__})))

static void put_text(struct bare *bare, const char *text)
{
    sqlite3_bind_text(bare->row, ++bare->bound, text, -1, SQLITE_STATIC);
}

static void begin_row(struct bare *bare, enum table table)
{
    bare->row = bare->upserts[table];
    bare->bound = 0;
    NUMBERS((uint64_t)bare->node);
}

static void end_row(struct bare *bare)
{
    NUMBERS(bare->message->sequence);
    if (bare->bound != sqlite3_bind_parameter_count(bare->row))
        give_up("%s has %d values", sqlite3_sql(bare->row), bare->bound);
    sql_step(bare->row);
    bare->rows++;
}

static void put_usage(struct bare *bare, const struct ledger_usage *usage)
{
    NUMBERS(usage->run_ns, usage->energy[0].uj, usage->energy[1].uj, usage->energy[2].uj,
            usage->cpu_ns, usage->mem_kib_s, usage->mem_peak_bytes);
}

static void put_quarter(struct bare *bare, uint64_t id, const struct ledger_job_quarter *quarter)
{
    const struct ledger_usage *usage = &quarter->usage;
    const struct ledger_gpu *gpu = quarter->gpus;
    begin_row(bare, QUARTERS);
    NUMBERS(id, quarter->start_s, bare->message->epoch);
    put_usage(bare, usage);
    NUMBERS(usage->read_bytes, usage->write_bytes, usage->wait_ns[0], usage->wait_ns[1],
            usage->wait_ns[2], usage->gpu_mem_peak_bytes);
    end_row(bare);
    begin_row(bare, GPUS);
    NUMBERS(id, quarter->start_s, bare->message->epoch);
    put_text(bare, gpu->name);
    put_text(bare, gpu->uuid);
    NUMBERS(gpu->held_ns, gpu->energy.uj, gpu->watched_ns, gpu->busy_ns, gpu->mem_busy_ns,
            gpu->mem_kib_s, gpu->mem_peak_bytes, gpu->temp_max_c);
    end_row(bare);
    for (size_t i = 0; i < quarter->step_count; i++) {
        begin_row(bare, STEPS);
        NUMBERS(id, quarter->start_s, bare->message->epoch);
        put_text(bare, quarter->steps[i].id);
        put_usage(bare, &quarter->steps[i].usage);
        NUMBERS(quarter->steps[i].start_ms, quarter->steps[i].end_ms);
        end_row(bare);
    }
}

static void put_books(struct bare *bare, const struct ledger_books *books)
{
    begin_row(bare, BOOKS);
    NUMBERS(books->start_s, bare->message->epoch, books->run_ns, books->cpu_ns, books->meter[0].uj,
            books->meter[1].uj, books->meter[2].uj);
    put_numbers(bare, books->jobs_uj, 3);
    put_numbers(bare, books->idle_uj, 3);
    put_numbers(bare, books->system_uj, 3);
    end_row(bare);
    for (size_t i = 0; i < books->nic_count; i++) {
        begin_row(bare, NICS);
        NUMBERS(books->start_s, bare->message->epoch);
        put_text(bare, books->nics[i].name);
        NUMBERS(books->nics[i].tx_bytes, books->nics[i].rx_bytes);
        end_row(bare);
    }
}

/* A stretch of a curve is one row, though the protocol merges point by point. */
static void put_curves(struct bare *bare, uint64_t id, const struct ledger_series *curves,
                       size_t count)
{
    for (const struct ledger_series *curve = curves; curve < curves + count; curve++) {
        uint32_t points[PUSH_TICKS];
        for (size_t i = 0; i < curve->value_count; i++)
            points[i] = (uint32_t)curve->values[i];
        begin_row(bare, CURVES);
        NUMBERS(curve->start_s, id, curve->quantity);
        put_text(bare, curve->device);
        NUMBERS(curve->step_s);
        sqlite3_bind_blob(bare->row, ++bare->bound, points,
                          (int)(curve->value_count * sizeof *points), SQLITE_STATIC);
        end_row(bare);
    }
}

static void put_message(struct bare *bare, const struct ledger_message *message, bool with_curves)
{
    bare->message = message;
    begin_row(bare, NODES);
    NUMBERS(message->epoch, message->time_ms, message->push_period_ms, message->cpus,
            message->mem_bytes, message->gpus);
    end_row(bare);
    for (size_t i = 0; i < message->books_count; i++)
        put_books(bare, &message->books[i]);
    put_curves(bare, 0, message->curves, with_curves ? message->curve_count : 0);
    for (const struct ledger_job *job = message->jobs; job < message->jobs + message->job_count;
         job++) {
        uint64_t id = strtoull(job->id, NULL, 10);
        begin_row(bare, JOBS);
        NUMBERS(id, job->start_ms, job->end_ms, job->uid, job->cpus, job->mem_bytes);
        put_text(bare, job->user);
        put_text(bare, job->account);
        put_text(bare, job->partition);
        put_text(bare, job->name);
        end_row(bare);
        for (size_t i = 0; i < job->quarter_count; i++)
            put_quarter(bare, id, &job->quarters[i]);
        put_curves(bare, id, job->curves, with_curves ? job->curve_count : 0);
    }
}

struct bare_cost bare_upserts(const struct fleet *fleet, int pushes, bool with_curves)
{
    static struct fleet_message made;
    struct bare bare = {0};
    sqlite3 *db = sql_open("bare.db");
    sql_run(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;"
                "PRAGMA wal_autocheckpoint = 8192; PRAGMA secure_delete = OFF; BEGIN");
    for (enum table table = 0; table < TABLE_COUNT; table++)
        bare.upserts[table] = make_table(db, table);
    int64_t *sent = calloc((size_t)fleet->nodes, sizeof *sent);
    if (!sent)
        give_up("out of memory");
    double us = 0;
    size_t messages = 0;
    for (int push = 0; push <= pushes; push++) {
        int *order = fleet_shuffle(fleet, (uint64_t)push);
        for (int i = 0; i < fleet->nodes; i++) {
            int64_t tick = push ? sent[order[i]] : fleet->start_tick;
            bare.node = order[i];
            fleet_write(fleet, bare.node, tick, &made);
            sent[bare.node] = fleet_next_tick(fleet, bare.node, tick);
            us -= own_cpu_us();
            put_message(&bare, &made.message, with_curves);
            if (++messages % POOL_MOST_BATCH == 0)
                sql_run(db, "COMMIT; BEGIN");
            us += own_cpu_us();
        }
        if (!push) {
            sql_run(db, "COMMIT; BEGIN");
            us = 0;
            messages = bare.rows = 0;
        }
        free(order);
    }
    for (enum table table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(bare.upserts[table]);
    sqlite3_close(db);
    free(sent);
    remove("bare.db");
    return (struct bare_cost){us / (double)messages, (double)bare.rows / (double)messages};
}
