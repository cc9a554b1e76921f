/* The books on a simulated node, and what a server makes of their messages. */
#pragma once

#include "../rig/shared_node.h"
#include "base/array.h"
#include "ledger/message.h"
#include "unit.h"

#define PERIOD_NS (5 * NS_PER_S)

/* What a server would hold: each row from the message with the highest sequence. */
struct row {
    char job[LEDGER_ID_BYTES]; /* empty for the node's books */
    uint64_t start_ms, quarter_s, epoch, sequence;
    uint64_t meter_uj[COMPONENT_COUNT], jobs_uj[COMPONENT_COUNT];
    uint64_t cpu_ns, gpu_gap_ns; /* a job's */
};

struct server {
    struct row *rows;
    size_t count;
    char *state; /* as it was with the last message */
};

static inline void keep(struct server *server, const struct row *row)
{
    size_t i = 0;
    while (i < server->count && memcmp(&server->rows[i], row, offsetof(struct row, sequence)) != 0)
        i++;
    if (i == server->count)
        assert_non_null(ARRAY_ADD(server->rows, server->count));
    assert_true(server->rows[i].sequence < row->sequence);
    server->rows[i] = *row;
}

static inline void push(struct sim *sim, struct server *server)
{
    char *text;
    size_t length;
    bool is_interim;
    FILE *out = open_memstream(&text, &length);
    assert_int_equal(books_write_message(sim->books, out, &is_interim), 0);
    fclose(out);
    free(server->state);
    server->state = books_save(sim->books);
    struct ledger_message message;
    struct error err;
    if (ledger_read(text, length - 1, &message, &err) < 0)
        fail_msg("%s", err.text);
    free(text);
    for (size_t i = 0; i < message.books_count; i++) {
        struct row row = {"", 0, message.books[i].start_s, message.epoch, message.sequence};
        for (int k = 0; k < COMPONENT_COUNT; k++) {
            row.meter_uj[k] = message.books[i].meter[k].uj;
            row.jobs_uj[k] = message.books[i].jobs_uj[k];
        }
        keep(server, &row);
    }
    for (size_t i = 0; i < message.job_count; i++) {
        const struct ledger_job *job = &message.jobs[i];
        for (size_t q = 0; q < job->quarter_count; q++) {
            struct row row = {"", job->start_ms, job->quarters[q].start_s, message.epoch,
                              message.sequence};
            TEXT_COPY(row.job, job->id);
            ledger_add(&row.cpu_ns, job->quarters[q].usage.cpu_ns);
            row.gpu_gap_ns = job->quarters[q].usage.gap_ns[COMPONENT_GPU];
            for (int k = 0; k < COMPONENT_COUNT; k++)
                row.jobs_uj[k] = job->quarters[q].usage.energy[k].uj;
            keep(server, &row);
        }
    }
    ledger_clear(&message);
}

/* Reading a message checks jobs + idle + system. Here the jobs' own rows must make up the first. */
static inline uint64_t audit(const struct server *server, enum component component)
{
    uint64_t meter_uj = 0;
    for (size_t i = 0; i < server->count; i++) {
        const struct row *books = &server->rows[i];
        uint64_t jobs_uj = 0;
        for (size_t k = 0; !books->job[0] && k < server->count; k++) {
            const struct row *row = &server->rows[k];
            if (row->job[0] && row->quarter_s == books->quarter_s && row->epoch == books->epoch)
                jobs_uj += row->jobs_uj[component];
        }
        if (!books->job[0])
            assert_int_equal(jobs_uj, books->jobs_uj[component]);
        meter_uj += books->meter_uj[component];
    }
    return meter_uj;
}

static inline void finish(struct sim *sim, struct server *server)
{
    sim_destroy(sim);
    free(server->rows);
    free(server->state);
}

static inline void run(struct sim *sim, int64_t seconds)
{
    for (int64_t left_ns = seconds * NS_PER_S; left_ns > 0; left_ns -= PERIOD_NS) {
        sim_advance(sim, left_ns < PERIOD_NS ? left_ns : PERIOD_NS);
        sim_tick(sim);
    }
}

static inline void begin_with(struct sim *sim, bool has_node_meter, bool v1)
{
    sim_create(sim, getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", PERIOD_NS);
    sim->has_node_meter = has_node_meter;
    sim->v1 = v1;
    char path[PATH_MAX];
    sim_path(sim, path, 0, "freezer.state");
    if (v1)
        sim_write(path, "THAWED\n");
    sim_start_agent(sim, NULL);
    sim_tick(sim);
}

static inline void begin(struct sim *sim, bool has_node_meter)
{
    begin_with(sim, has_node_meter, false);
}

static inline void stop_agent(struct sim *sim)
{
    books_destroy(sim->books);
    sim->books = NULL;
}
