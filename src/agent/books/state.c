/*
 * The books at one moment, with the counters' readings at that same moment. Whatever the counters
 * gain later is therefore booked once, by whichever process reads them next.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/books/books.h"
#include "base/array.h"
#include "ledger/message.h"

#define STATE_VERSION 1
#define MOST (1U << 20)
/* A damaged state with more than these would overflow, or give messages that no server takes. */
#define MOST_GROWING (LEDGER_MAX_NUMBER / 2)
#define MOST_NS (INT64_C(1) << 61)
#define MOST_W 1e7

struct saved_step {
    struct ledger_step total;
    char gpu_list[256];
    bool is_announced;
    uint64_t cpus;
};

struct saved_job {
    struct job job;
    struct ledger_gpu *gpus;
    size_t gpu_count;
    struct saved_step *steps;
    size_t step_count;
};

struct state {
    uint64_t version;
    char node[LEDGER_NAME_BYTES], boot_id[96];
    struct books books;
    struct rest_learner *sockets;
    size_t socket_count;
    struct saved_job *jobs;
    size_t job_count;
    struct saved_meter *meters;
    size_t meter_count;
    struct cgroup_mark *marks;
    size_t mark_count;
};

#define RECORD struct saved_step
static const struct field step_fields[] = {
    {FIELD(NULL, OBJECT, total), .schema = &ledger_step_schema},
    {FIELD("gpu_list", TEXT, gpu_list)},
    {FIELD("announced", BOOL, is_announced)},
    {FIELD("cpus", AMOUNT, cpus)},
    {0},
};
static const struct schema step_schema = {sizeof(RECORD), step_fields};
#undef RECORD

#define RECORD struct saved_job
static const struct field job_fields[] = {
    {FIELD(NULL, OBJECT, job.record), .schema = &ledger_job_schema},
    {FIELD("total", OBJECT, job.total), .schema = &ledger_usage_schema},
    {FIELD("had_cgroup", BOOL, job.had_cgroup)},
    {FIELD("lost_cgroup_ns", BITS, job.lost_cgroup_ns)},
    {FIELD("cpu_owed_ns", BITS, job.cpu_owed_ns)},
    {FIELD("cpu_before_ns", BITS, job.cpu_before_ns)},
    {FIELD("cpu_rate", REAL, job.cpu_rate)},
    {FIELD("cpus_verified", BOOL, job.cpus_verified)},
    {FIELD("sluid", TEXT, job.sluid)},
    {FIELD("gpu_list", TEXT, job.gpu_list)},
    {FIELD("gpus_by_slurm", BOOL, job.gpus_by_slurm)},
    {FIELD("gres_files", TEXT, job.gres_files)},
    {FIELD("has_gres", BOOL, job.has_gres)},
    {FIELD("gpu_portion", AMOUNT, job.gpu_portion)},
    {FIELD("gpu_totals", LIST, gpus), .schema = &ledger_gpu_schema, COUNTED(gpu_count, MOST)},
    {FIELD("step_totals", LIST, steps), .schema = &step_schema, COUNTED(step_count, MOST)},
    {0},
};

static const char *job_fault(const void *record)
{
    const struct ledger_job *job = &((const RECORD *)record)->job.record;
    for (size_t i = 0; i < job->quarter_count; i++) {
        const struct ledger_job_quarter *quarter = &job->quarters[i];
        bool can_grow = quarter->usage.run_ns < MOST_GROWING;
        for (size_t k = 0; k < quarter->gpu_count; k++)
            can_grow &= quarter->gpus[k].held_ns < MOST_GROWING;
        for (size_t k = 0; k < quarter->step_count; k++)
            can_grow &= quarter->steps[k].usage.run_ns < MOST_GROWING;
        if (!can_grow)
            return "has impossible times";
    }
    return NULL;
}
static const struct schema job_schema = {sizeof(RECORD), job_fields, job_fault};
#undef RECORD

#define RECORD struct saved_meter
static const struct field meter_fields[] = {
    {FIELD("key", TEXT, key)},
    {FIELD("total_uj", BITS, total_uj)},
    {FIELD("started", BOOL, memory.counter.started)},
    {FIELD("raw", BITS, memory.counter.raw)},
    {FIELD("read_ns", BITS, memory.counter.read_ns)},
    {FIELD("changed_ns", BITS, memory.counter.changed_ns)},
    {FIELD("remainder", BITS, memory.counter.remainder)},
    {FIELD("last_amount", BITS, memory.counter.last_amount)},
    {FIELD("last_span_ns", BITS, memory.counter.last_span_ns)},
    {FIELD("fell_from", BITS, memory.counter.fell_from)},
    {FIELD("known_ns", BITS, memory.known_ns)},
    {FIELD("owed_uj", BITS, memory.owed_uj)},
    {FIELD("rate_w", REAL, memory.rate_w)},
    {FIELD("rate_s", REAL, memory.rate_s)},
    {FIELD("power_ns", BITS, memory.power_ns)},
    {FIELD("power_w", REAL, memory.power_w)},
    {FIELD("by_power", BOOL, memory.by_power)},
    {FIELD("has_moved", BOOL, memory.has_moved)},
    {0},
};

static bool is_time(int64_t ns)
{
    return ns > -MOST_NS && ns < MOST_NS;
}

static const char *meter_fault(const void *record)
{
    const struct meter_memory *memory = &((const RECORD *)record)->memory;
    if (!is_time(memory->counter.read_ns) || !is_time(memory->counter.changed_ns) ||
        !is_time(memory->counter.last_span_ns) || !is_time(memory->known_ns) ||
        !is_time(memory->power_ns))
        return "has impossible times";
    return memory->rate_w > MOST_W || memory->power_w > MOST_W ? "has an impossible power" : NULL;
}
static const struct schema meter_schema = {sizeof(RECORD), meter_fields, meter_fault};
#undef RECORD

#define RECORD struct cgroup_mark
static const struct field mark_fields[] = {
    {FIELD("path", TEXT, path)},
    {FIELD("inode", BITS, inode)},
    {FIELD("cpu_ns", BITS, counters[CGROUP_CPU_NS])},
    {FIELD("read", NUMBER, counters[CGROUP_READ_BYTES])},
    {FIELD("write", NUMBER, counters[CGROUP_WRITE_BYTES])},
    {FIELD("cpu_wait_ns", NUMBER, counters[CGROUP_CPU_WAIT_NS])},
    {FIELD("memory_wait_ns", NUMBER, counters[CGROUP_MEMORY_WAIT_NS])},
    {FIELD("io_wait_ns", NUMBER, counters[CGROUP_IO_WAIT_NS])},
    {FIELD("spent", BOOL, spent)},
    {0},
};
static const struct schema mark_schema = {sizeof(RECORD), mark_fields};
#undef RECORD

#define RECORD struct rest_learner
static const struct field learner_fields[] = {
    {FIELD("watts", REAL, watts)},
    {FIELD("weight_s", REAL, weight_s)},
    {FIELD("least_util", REAL, least_util)},
    {0},
};
static const struct schema learner_schema = {sizeof(RECORD), learner_fields};
#undef RECORD

/* A node's totals outgrow the ledger's numbers within months. */
#define TOTALS(name, index)                                                        \
    {FIELD(name "_basis", CHOICE, books.total.meter[index].basis), .names = bases, \
     .name_count = ARRAY_LENGTH(bases)},                                           \
        {FIELD(name "_jobs_uj", BITS, books.total.jobs_uj[index])},                \
        {FIELD(name "_idle_uj", BITS, books.total.idle_uj[index])},                \
        {FIELD(name "_system_uj", BITS, books.total.system_uj[index])},            \
    {                                                                              \
        FIELD(name "_gap_ns", BITS, books.total.gap_ns[index])                     \
    }

#define RECORD struct state
static const char *const bases[] = {"none", "counter", "integrated", "modelled"};
static const struct field state_fields[] = {
    {FIELD("version", NUMBER, version), .required = true},
    {FIELD("node", TEXT, node)},
    {FIELD("cluster", TEXT, books.cluster)},
    {FIELD("boot_id", TEXT, boot_id)},
    {FIELD("epoch", NUMBER, books.epoch), .required = true},
    {FIELD("sequence", AMOUNT, books.sequence)},
    {FIELD("floor_s", AMOUNT, books.floor_s)},
    {FIELD("settled_ns", BITS, books.settled_ns)},
    {FIELD("settled_unix_ns", BITS, books.settled_unix_ns)},
    {FIELD("run_ns", BITS, books.total.run_ns)},
    {FIELD("cpu_ns", BITS, books.total.cpu_ns)},
    TOTALS("cpu", COMPONENT_CPU),
    TOTALS("dram", COMPONENT_DRAM),
    TOTALS("gpu", COMPONENT_GPU),
    TOTALS("other", COMPONENT_OTHER),
    {FIELD("quarters", LIST, books.quarters), .schema = &ledger_books_schema,
     COUNTED(books.quarter_count, MOST)},
    {FIELD("sockets", LIST, sockets), .schema = &learner_schema,
     COUNTED(socket_count, MAX_SOCKETS)},
    {FIELD("dram", OBJECT, books.lore.dram), .schema = &learner_schema},
    {FIELD("other_balance_uj", BITS, books.lore.other.balance_uj)},
    {FIELD("other_meter", AMOUNT, books.lore.other.meter)},
    {FIELD("other_is_adrift", BOOL, books.lore.other.is_adrift)},
    {FIELD("excludes_gpus", BOOL, books.lore.other.excludes_gpus)},
    {FIELD("has_verdict", BOOL, books.lore.other.has_verdict)},
    {FIELD("is_sure", BOOL, books.lore.other.is_sure)},
    {FIELD("has_epilog", BOOL, books.lore.has_epilog)},
    {FIELD("gres_path", TEXT, books.lore.gres_path)},
    {FIELD("jobs", LIST, jobs), .schema = &job_schema, COUNTED(job_count, MOST)},
    {FIELD("meters", LIST, meters), .schema = &meter_schema, COUNTED(meter_count, MOST)},
    {FIELD("cgroups", LIST, marks), .schema = &mark_schema, COUNTED(mark_count, MOST)},
    {0},
};
static const struct schema state_schema = {sizeof(RECORD), state_fields};
#undef RECORD

static bool save_job(struct state *state, const struct job *job)
{
    struct saved_job *saved = ARRAY_ADD(state->jobs, state->job_count);
    if (!saved)
        return false;
    saved->job = *job;
    for (size_t i = 0; i < job->holding_count; i++) {
        if (!ARRAY_ADD(saved->gpus, saved->gpu_count))
            return false;
        saved->gpus[i] = job->holdings[i].total;
    }
    for (const struct job_step *step = job->steps; step; step = step->next) {
        if (step->until_ns != NOT_YET)
            continue;
        struct saved_step *copy = ARRAY_ADD(saved->steps, saved->step_count);
        if (!copy)
            return false;
        copy->total = step->total;
        copy->is_announced = step->is_announced;
        copy->cpus = step->cpus;
        TEXT_COPY(copy->gpu_list, step->gpu_list);
    }
    return true;
}

char *books_save(const struct books *books)
{
    struct state state = {.version = STATE_VERSION, .books = *books};
    TEXT_COPY(state.node, books->settings->host.name);
    TEXT_COPY(state.boot_id, books->settings->boot_id);
    state.sockets = state.books.lore.sockets;
    state.socket_count = books->lore.socket_count;
    bool fits = hardware_save(&books->hardware, &state.meters, &state.meter_count) == 0 &&
                cgroup_tree_mark(&books->tree, &state.marks, &state.mark_count) == 0;
    for (const struct job *job = books->jobs; fits && job; job = job->next)
        fits = job->sent || !job->record.id[0] || save_job(&state, job);
    char *text = fits ? schema_write_text(&state_schema, &state) : NULL;
    for (size_t i = 0; i < state.job_count; i++) {
        free(state.jobs[i].gpus);
        free(state.jobs[i].steps);
    }
    free(state.jobs);
    free(state.meters);
    free(state.marks);
    return text;
}

static struct job *load_job(const struct books *books, struct saved_job *saved)
{
    unsigned step_s = books->hardware.curve_step_s;
    struct job *job = job_create("", step_s), *from = &saved->job;
    if (!job)
        return NULL;
    memcpy(from->trails, job->trails, sizeof job->trails);
    *job = *from;
    from->record = ledger_no_job;
    job->shown = job->total;
    job->now = ledger_no_usage;
    job->mem_bytes = job->working_set_bytes = LEDGER_UNKNOWN;
    job->from_ns = job->worked_ns = books->settled_ns;
    /* No job outlives a reboot. */
    if (books->was_down && job->record.end_ms == LEDGER_UNKNOWN) {
        job->record.end_ms = job->record.start_ms;
        ledger_raise(&job->record.end_ms, (uint64_t)(books->settled_unix_ns / NS_PER_MS));
    }
    job->until_ns = job->record.end_ms == LEDGER_UNKNOWN ? NOT_YET : books->settled_ns;
    for (size_t i = 0; i < saved->gpu_count; i++)
        job_add_holding(job, &saved->gpus[i], NO_GPU, step_s);
    struct job_step *step;
    for (size_t i = 0; i < saved->step_count && (step = job_add_step(job, "")); i++) {
        step->total = saved->steps[i].total;
        step->from_ns = books->settled_ns;
        step->is_announced = saved->steps[i].is_announced;
        step->cpus = saved->steps[i].cpus;
        TEXT_COPY(step->gpu_list, saved->steps[i].gpu_list);
    }
    return job;
}

static void take_books(struct books *books, struct state *state)
{
    struct books *from = &state->books;
    books->epoch = from->epoch;
    books->sequence = from->sequence;
    books->floor_s = from->floor_s;
    books->total = from->total;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        books->total.meter[i].uj =
            from->total.jobs_uj[i] + from->total.idle_uj[i] + from->total.system_uj[i];
    books->quarters = from->quarters;
    books->quarter_count = from->quarter_count;
    from->quarters = NULL;
    from->quarter_count = 0;
    books->lore = from->lore;
    books->lore.socket_count = state->socket_count;
    for (size_t i = 0; i < state->socket_count; i++)
        books->lore.sockets[i] = state->sockets[i];
    /* The cluster is part of every key, so the old one's rows are closed first. */
    books->epoch_is_over = strcmp(from->cluster, books->cluster) != 0;
    TEXT_COPY(books->cluster, from->cluster);
}

static void take_readings(struct books *books, struct state *state, int64_t now_ns, int64_t unix_ns)
{
    const struct books *from = &state->books;
    struct hardware *hardware = &books->hardware;
    books->was_down =
        strcmp(state->boot_id, books->settings->boot_id) != 0 || now_ns < from->settled_ns;
    int64_t away_ns = unix_ns > from->settled_unix_ns ? unix_ns - from->settled_unix_ns : 0;
    books->settled_ns = books->was_down ? now_ns - away_ns : from->settled_ns;
    books->settled_unix_ns = from->settled_unix_ns;
    books->has_settled = true;
    hardware->rebooted = books->was_down;
    hardware->saved_shift_ns = books->settled_ns - from->settled_ns;
    hardware->saved = state->meters;
    hardware->saved_count = state->meter_count;
    state->meters = NULL;
    state->meter_count = 0;
    if (books->was_down) {
        cgroup_tree_resume(&books->tree, NULL, 0);
        return;
    }
    cgroup_tree_resume(&books->tree, books->marks = state->marks, state->mark_count);
    state->marks = NULL;
    state->mark_count = 0;
}

static bool has_possible_times(const struct books *books)
{
    bool possible = books->settled_ns >= 0 && is_time(books->settled_ns) &&
                    books->settled_unix_ns >= 0 && books->sequence < MOST_GROWING &&
                    books->floor_s % LEDGER_QUARTER_S == 0 && books->floor_s < INT64_MAX / NS_PER_S;
    for (size_t i = 0; i < books->quarter_count; i++)
        possible &= books->quarters[i].run_ns < MOST_GROWING;
    return possible;
}

int books_load(struct books *books, const char *text, int64_t now_ns, int64_t unix_ns,
               struct error *err)
{
    struct state state;
    int rc = schema_read_text(&state_schema, text, strlen(text), &state, err);
    if (rc < 0)
        return rc;
    if (state.version != STATE_VERSION)
        rc = error_set(err, -EINVAL, "it is of another version");
    else if (strcmp(state.node, books->settings->host.name) != 0)
        rc = error_set(err, -EINVAL, "it is that of the node %s", state.node);
    else if (!has_possible_times(&state.books))
        rc = error_set(err, -EINVAL, "its times are impossible");
    if (rc == 0) {
        take_books(books, &state);
        take_readings(books, &state, now_ns, unix_ns);
        struct job **link = &books->jobs;
        for (size_t i = 0; i < state.job_count && (*link = load_job(books, &state.jobs[i])); i++)
            link = &(*link)->next;
    }
    schema_clear(&state_schema, &state);
    return rc;
}
