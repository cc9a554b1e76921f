#include "../rig/shared_node.h"
#include "agent/metrics/metrics.h"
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

static void keep(struct server *server, const struct row *row)
{
    size_t i = 0;
    while (i < server->count && memcmp(&server->rows[i], row, offsetof(struct row, sequence)) != 0)
        i++;
    if (i == server->count)
        assert_non_null(ARRAY_ADD(server->rows, server->count));
    assert_true(server->rows[i].sequence < row->sequence);
    server->rows[i] = *row;
}

static void push(struct sim *sim, struct server *server)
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
static uint64_t audit(const struct server *server, enum component component)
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

static void finish(struct sim *sim, struct server *server)
{
    sim_destroy(sim);
    free(server->rows);
    free(server->state);
}

static void run(struct sim *sim, int64_t seconds)
{
    for (int64_t left_ns = seconds * NS_PER_S; left_ns > 0; left_ns -= PERIOD_NS) {
        sim_advance(sim, left_ns < PERIOD_NS ? left_ns : PERIOD_NS);
        sim_tick(sim);
    }
}

static void begin_with(struct sim *sim, bool has_node_meter, bool v1)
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

static void begin(struct sim *sim, bool has_node_meter)
{
    begin_with(sim, has_node_meter, false);
}

static void stop_agent(struct sim *sim)
{
    books_destroy(sim->books);
    sim->books = NULL;
}

/* Killed with whatever it had not written. A job may end while it is away, and leave a note. */
static void crash(struct sim *sim, const struct server *server, uint64_t *seed)
{
    stop_agent(sim);
    sim_advance(sim, (int64_t)(sim_random(seed) * 10e9));
    struct sim_job *job = &sim->jobs[(int)(sim_random(seed) * SIM_CPUS)], ended = *job;
    int64_t end_ns = sim->time_ns;
    if (job->id)
        sim_end(sim, job);
    sim_advance(sim, (int64_t)(sim_random(seed) * 10e9) + 1);
    sim_start_agent(sim, server->state);
    if (ended.id)
        sim_tell(sim, &ended, false, end_ns);
}

static void live_through_chaos(uint64_t seed, bool v1)
{
    struct sim sim;
    struct server server = {0};
    begin_with(&sim, true, v1);
    push(&sim, &server);
    int64_t mended_ns = 0, pushed_ns = 0;
    for (unsigned turn = 1; turn <= 700; turn++) {
        double chance = sim_random(&seed);
        struct sim_job *job = &sim.jobs[(int)(sim_random(&seed) * SIM_CPUS)];
        /* Ids are used again. */
        struct sim_job fresh = sim_random_job(&sim, &seed, 1 + turn % 40);
        for (size_t i = 0; i < SIM_CPUS; i++)
            fresh.id = sim.jobs[i].id == fresh.id ? 0 : fresh.id;
        fresh.announced = sim_random(&seed) < 0.7;
        sim.system_load = sim_random(&seed) * 0.3;
        sim_advance(&sim, (int64_t)(sim_random(&seed) * PERIOD_NS) + 1);
        sim.unreadable = sim.time_ns < mended_ns ? sim.unreadable : 0;
        if (chance < 0.25 && fresh.id) {
            sim_begin(&sim, fresh);
        } else if (chance > 0.4 && job->id) {
            sim_end(&sim, job);
        } else if (chance > 0.97 && sim.time_ns > mended_ns + 60 * NS_PER_S) {
            sim.unreadable = (unsigned)(sim_random(&seed) * 32);
            mended_ns = sim.time_ns + (int64_t)(sim_random(&seed) * 35e9);
        } else if (chance > 0.94) {
            crash(&sim, &server, &seed);
        } else if (chance > 0.93) {
            sim.clock_error_ns += (int64_t)((sim_random(&seed) - 0.5) * 7200e9);
        }
        sim_tick(&sim);
        if (sim.books->has_news || sim.time_ns > pushed_ns + 20 * NS_PER_S) {
            push(&sim, &server);
            pushed_ns = sim.time_ns;
        }
    }
    sim.unreadable = 0;
    run(&sim, 200);
    push(&sim, &server);
    assert_true(sim.energy_uj[SIM_SOCKET] > SIM_RANGE_UJ && server.count > 30);
    assert_int_equal(audit(&server, COMPONENT_CPU),
                     sim.energy_uj[SIM_SOCKET] + sim.energy_uj[SIM_SOCKET + 1]);
    assert_int_equal(audit(&server, COMPONENT_DRAM), sim.energy_uj[SIM_DRAM]);
    assert_int_equal(audit(&server, COMPONENT_GPU),
                     sim.energy_uj[SIM_GPU] + sim.energy_uj[SIM_GPU + 1]);
    assert_true(audit(&server, COMPONENT_OTHER) > 0);
    finish(&sim, &server);
}

static void books_balance_through_wraps_gaps_and_restarts(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++)
        live_through_chaos(seed * UINT64_C(0x9E3779B97F4A7C15), seed % 3 == 0);
}

#define TURNS 400

/* A node whose agent takes a tick, and writes its state, when the real one would. */
struct story {
    struct sim sim;
    struct server server;
    uint64_t seed;
    struct sim_job ended[TURNS + 1]; /* by id */
    bool was_missed[TURNS + 1];      /* it began or ended while the agent was long away */
};

static void take_tick(struct story *story)
{
    sim_tick(&story->sim);
    if (story->sim.books->has_news || sim_random(&story->seed) < 0.2)
        push(&story->sim, &story->server);
}

/* In version 1 Slurm makes the freezer's folder first, and a tick may come before the others. */
static void start_job(struct story *story, struct sim_job wanted)
{
    struct sim *sim = &story->sim;
    char path[PATH_MAX];
    sim_tell(sim, &wanted, true, sim->time_ns);
    take_tick(story);
    sim_path(sim, path, wanted.id, "freezer.state");
    if (sim->v1)
        sim_write(path, "THAWED\n");
    if (sim_random(&story->seed) < 0.5) {
        sim_advance(sim, 1);
        take_tick(story);
    }
    sim_begin(sim, wanted);
    if (!wanted.announced && sim_random(&story->seed) < 0.5) {
        sim_advance(sim, NS_PER_MS);
        take_tick(story);
    }
}

static void end_job(struct story *story, struct sim_job *job)
{
    story->ended[job->id] = *job;
    sim_end(&story->sim, job);
}

/* Killed with whatever it had not written. Meanwhile one job may end, and another begin. */
static void be_away(struct story *story, struct sim_job *old, struct sim_job fresh)
{
    struct sim *sim = &story->sim;
    struct sim_job ended = *old;
    stop_agent(sim);
    sim_advance(sim, 10 * NS_PER_S + (int64_t)(sim_random(&story->seed) * 30e9));
    int64_t time_ns = sim->time_ns;
    if (ended.id)
        end_job(story, old);
    if (fresh.id)
        sim_begin(sim, fresh);
    sim_advance(sim, 10 * NS_PER_S);
    sim_start_agent(sim, story->server.state);
    if (ended.id)
        sim_tell(sim, &ended, false, time_ns);
    if (fresh.id)
        sim_tell(sim, &fresh, true, time_ns);
    story->was_missed[ended.id] = story->was_missed[fresh.id] = true;
}

static void take_turn(struct story *story, unsigned id)
{
    struct sim *sim = &story->sim;
    double chance = sim_random(&story->seed);
    struct sim_job *job = &sim->jobs[(int)(sim_random(&story->seed) * SIM_CPUS)];
    struct sim_job fresh = sim_random_job(sim, &story->seed, id);
    /* The simulated jobs have no environment to name a GPU in. */
    fresh.announced = sim_random(&story->seed) < 0.7;
    fresh.gpu = fresh.announced ? fresh.gpu : -1;
    job->load = fresh.load;
    job->gpu_w = fresh.gpu_w;
    sim_advance(sim, (int64_t)(sim_random(&story->seed) * PERIOD_NS) + 1);
    if (chance < 0.3 && fresh.id) {
        start_job(story, fresh);
        if (chance < 0.05)
            be_away(story, &(struct sim_job){0}, (struct sim_job){0});
        else
            sim_advance(sim, NS_PER_MS);
    } else if (chance > 0.9) {
        be_away(story, job, fresh);
    } else if (job->id) {
        end_job(story, job);
    }
    take_tick(story);
}

/* Returns whether the GPU's energy could be held against the truth too. */
static bool assert_true_to(const struct story *story, const struct sim_job *truth)
{
    struct row sum = {""};
    snprintf(sum.job, sizeof sum.job, "%u", truth->id);
    for (size_t i = 0; i < story->server.count; i++) {
        const struct row *row = &story->server.rows[i];
        if (strcmp(row->job, sum.job) != 0)
            continue;
        sum.cpu_ns += row->cpu_ns;
        sum.gpu_gap_ns += row->gpu_gap_ns;
        sum.jobs_uj[COMPONENT_GPU] += row->jobs_uj[COMPONENT_GPU];
    }
    assert_int_equal(sum.cpu_ns, truth->cpu_us * 1000);
    assert_int_equal(sum.gpu_gap_ns > 0, truth->gpu >= 0 && story->was_missed[truth->id]);
    if (!sum.gpu_gap_ns)
        assert_near(sum.jobs_uj[COMPONENT_GPU] / 1e6, truth->true_gpu_j, 1e-3);
    return truth->gpu >= 0 && !sum.gpu_gap_ns;
}

static void each_job_gets_its_own_cpu_time_and_gpu_energy_through_restarts(void **state)
{
    (void)state;
    unsigned gpu_jobs = 0;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct story story = {.seed = seed * UINT64_C(0x9E3779B97F4A7C15)};
        struct sim *sim = &story.sim;
        begin_with(sim, false, seed > 4);
        push(sim, &story.server);
        for (unsigned id = 1; id <= TURNS; id++)
            take_turn(&story, id);
        push(sim, &story.server);
        for (const struct sim_job *job = sim->jobs; job < sim->jobs + SIM_CPUS; job++)
            story.ended[job->id] = *job;
        for (unsigned id = 1; id <= TURNS; id++)
            gpu_jobs += story.ended[id].id && assert_true_to(&story, &story.ended[id]);
        finish(sim, &story.server);
    }
    assert_true(gpu_jobs > 20);
}

static const struct sim_job busy = {1, 0, 4, 0, true, 1, 6, 8, 0.1, 300};
static const struct sim_job sleeper = {2, 12, 12, -1, true, 0, 6, 4, 0.1};

static void shares_are_true_once_idle_power_is_learned(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, true);
    run(&sim, 30);
    const struct sim_job *jobs[] = {sim_begin(&sim, busy), sim_begin(&sim, sleeper)};
    sim_advance(&sim, 1);
    sim_tick(&sim);
    sim.system_load = 1;
    run(&sim, 1000);
    for (unsigned i = 0; i < 2; i++)
        assert_near(sim_host_j(sim_booked(&sim, i + 1)), jobs[i]->true_host_j,
                    jobs[i]->true_host_j * 0.02);
    assert_near(sim_booked(&sim, 1)->total.energy[COMPONENT_CPU].uj / 1e6, (45.0 / 4 + 24) * 1000,
                1);
    assert_near(sim_booked(&sim, 1)->total.energy[COMPONENT_GPU].uj / 1e6, 300 * 1000, 1e-3);
    assert_near(sim.books->total.system_uj[COMPONENT_CPU] / 1e6, 6 * 1000, 1);
    assert_near(sim.books->total.idle_uj[COMPONENT_GPU] / 1e6, 60 * (1030 + 30), 1e-3);
    assert_int_equal(sim_booked(&sim, 2)->total.energy[COMPONENT_GPU].basis, BASIS_NONE);
    const struct ledger_series *power =
        &sim_booked(&sim, 1)->holdings[0].trails[TRAIL_POWER].series;
    assert_true(power->start_s == 1700001030 && power->step_s == 5 && power->value_count == 200);
    assert_int_equal(power->values[100], 3000);
    assert_int_equal(sim_booked(&sim, 1)->trails[TRAIL_UTIL].series.values[100], 400);
    sim_destroy(&sim);
}

/* Announced, and a tick taken, as the Prolog has it. */
static struct sim_job *launch(struct sim *sim, struct sim_job wanted)
{
    sim_tell(sim, &wanted, true, sim->time_ns + 1);
    sim_advance(sim, 1);
    sim_tick(sim);
    return sim_begin(sim, wanted);
}

static void a_job_between_two_ticks_has_its_parents_cpu_time(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    run(&sim, 30);
    struct sim_job *job = launch(&sim, busy);
    sim_advance(&sim, 2 * NS_PER_S);
    sim_end(&sim, job);
    sim_tick(&sim);
    const struct ledger_usage *total = &sim_booked(&sim, 1)->total;
    assert_int_equal(total->cpu_ns, 8 * NS_PER_S);
    assert_near(total->energy[COMPONENT_CPU].uj / 1e6, (45.0 / 4 + 24) * 2, 0.01);
    assert_int_equal(total->energy[COMPONENT_GPU].uj, 600000000);
    sim_destroy(&sim);
}

static void a_job_whose_memory_was_never_seen_pays_for_dram(void **state)
{
    (void)state;
    for (int seen_empty = 0; seen_empty < 2; seen_empty++) {
        struct sim sim;
        begin(&sim, false);
        run(&sim, 30);
        struct sim_job *job = launch(&sim, busy);
        job->memory_gb = 0;
        sim_advance(&sim, NS_PER_MS);
        if (seen_empty)
            sim_tick(&sim);
        job->memory_gb = 8;
        sim_advance(&sim, 2 * NS_PER_S);
        sim_end(&sim, job);
        sim_tick(&sim);
        assert_near(sim_booked(&sim, 1)->total.energy[COMPONENT_DRAM].uj / 1e6,
                    (SIM_DRAM_IDLE_W / 8 + 8 * 0.1) * 2, 0.01);
        sim_destroy(&sim);
    }
}

/* So a job's other nodes wait for its first step. */
static void a_job_with_no_process_takes_no_cpu_time_from_one_that_ends(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    sim_tell(&sim, &sleeper, true, sim.time_ns + 1);
    run(&sim, 30);
    struct sim_job *job = launch(&sim, busy);
    run(&sim, 5);
    sim_advance(&sim, 4 * NS_PER_S);
    sim_end(&sim, job);
    sim_tick(&sim);
    assert_int_equal(sim_booked(&sim, 1)->total.cpu_ns, 36 * NS_PER_S);
    assert_int_equal(sim_booked(&sim, 2)->total.cpu_ns, 0);
    assert_near(sim_booked(&sim, 2)->total.energy[COMPONENT_DRAM].uj / 1e6,
                SIM_DRAM_IDLE_W * 12 / 32 * 34, 0.01);
    sim_destroy(&sim);
}

/* The agent starts a minute after the first job. */
static void a_job_found_after_a_reboot_did_not_run_while_the_node_was_down(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    run(&sim, 10);
    char *saved = books_save(sim.books);
    stop_agent(&sim);
    TEXT_COPY(sim.settings.boot_id, "another");
    sim.time_ns = 100 * NS_PER_S;
    struct sim_job wanted = busy;
    wanted.announced = false;
    sim_begin(&sim, wanted);
    /* The folder's time is real, so the node's clock is set by it. */
    sim.clock_error_ns = clock_unix_ns() - SIM_UNIX_OFFSET_NS - sim.time_ns;
    sim_advance(&sim, 60 * NS_PER_S);
    sim_start_agent(&sim, saved);
    sim_tick(&sim);
    assert_near(clock_seconds((int64_t)sim_booked(&sim, 1)->total.run_ns), 60, 30);
    assert_int_equal(sim_booked(&sim, 1)->total.cpu_ns, 240 * NS_PER_S);
    free(saved);
    sim_destroy(&sim);
}

/* The counter tells what the GPU drew in the whole absence, but not how much of it in the job. */
static void a_gpu_taken_while_the_agent_is_away_lowers_coverage(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    launch(&sim, (struct sim_job){2, 8, 4, 1, true, 1, 6, 8, 0.1, 200});
    run(&sim, 10);
    char *saved = books_save(sim.books);
    stop_agent(&sim);
    sim_advance(&sim, 20 * NS_PER_S);
    int64_t start_ns = sim.time_ns;
    sim_begin(&sim, busy);
    sim_advance(&sim, 10 * NS_PER_S);
    sim_start_agent(&sim, saved);
    sim_tell(&sim, &busy, true, start_ns);
    sim_tick(&sim);
    assert_int_equal(sim_booked(&sim, 1)->total.gap_ns[COMPONENT_GPU], 10 * NS_PER_S);
    assert_int_equal(sim_booked(&sim, 2)->total.gap_ns[COMPONENT_GPU], 0);
    assert_int_equal(sim_booked(&sim, 2)->total.energy[COMPONENT_GPU].uj, UINT64_C(8000000000));
    free(saved);
    sim_destroy(&sim);
}

static void a_job_that_ends_while_the_agent_is_stalled_lasts_as_its_cpu_time_tells(void **state)
{
    (void)state;
    for (int64_t seconds = 0; seconds <= 30; seconds += 30) {
        struct sim sim;
        begin(&sim, false);
        struct sim_job *job = sim_begin(&sim, (struct sim_job){1, 0, 4, -1, false, 1, 6});
        sim_advance(&sim, NS_PER_MS);
        sim_tick(&sim);
        run(&sim, 10);
        sim_advance(&sim, seconds * NS_PER_S);
        sim_end(&sim, job);
        sim_advance(&sim, 100 * NS_PER_S);
        sim_tick(&sim);
        assert_near(sim_booked(&sim, 1)->total.run_ns / 1e9, 10 + seconds, 0.01);
        sim_destroy(&sim);
    }
}

/* Under proctrack/linuxproc, only the Prolog tells of a job. */
static void without_cgroups_a_job_gets_the_cpu_time_that_it_could_have_used(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    run(&sim, 30);
    struct sysroot bare = {"/nonexistent", "/nonexistent", "/nonexistent"};
    cgroup_tree_clear(&sim.books->tree);
    cgroup_tree_init(&sim.books->tree, &bare, &sim.settings.patterns, "n1");
    sim_begin(&sim, busy);
    sim_advance(&sim, 1);
    sim_tick(&sim);
    run(&sim, 100);
    assert_null(sim_booked(&sim, 1)->cgroup);
    assert_near(sim_booked(&sim, 1)->total.energy[COMPONENT_CPU].uj / 1e6, (45.0 / 4 + 24) * 100,
                1);
    assert_near(sim_booked(&sim, 1)->total.energy[COMPONENT_DRAM].uj / 1e6,
                (SIM_DRAM_IDLE_W / 8 + 8 * 0.1) * 100, 1);
    sim_destroy(&sim);
}

static void a_long_absence_keeps_the_wraps_and_a_reboot_invents_nothing(void **state)
{
    (void)state;
    struct sim sim;
    struct server server = {0};
    begin(&sim, false);
    sim_begin(&sim, busy);
    sim_advance(&sim, 1);
    sim_tick(&sim);
    run(&sim, 60);
    push(&sim, &server);
    stop_agent(&sim);
    sim_advance(&sim, 7200 * NS_PER_S);
    sim_start_agent(&sim, server.state);
    sim_tick(&sim);
    push(&sim, &server);
    uint64_t before_uj = sim.energy_uj[SIM_SOCKET] + sim.energy_uj[SIM_SOCKET + 1];
    assert_int_equal(audit(&server, COMPONENT_CPU), before_uj);
    assert_true(ledger_coverage(&sim_booked(&sim, 1)->total) < 0.5);
    assert_int_equal(sim_booked(&sim, 1)->total.energy[COMPONENT_GPU].uj,
                     UINT64_C(300000000) * 7260);

    stop_agent(&sim);
    sim_end(&sim, sim.jobs);
    memset(sim.start_uj, 0, sizeof sim.start_uj);
    memset(sim.energy_uj, 0, sizeof sim.energy_uj);
    TEXT_COPY(sim.settings.boot_id, "another");
    sim.clock_error_ns = sim.time_ns + 300 * NS_PER_S;
    sim.time_ns = 20 * NS_PER_S;
    sim_start_agent(&sim, server.state);
    sim_tick(&sim);
    run(&sim, 10);
    push(&sim, &server);
    assert_int_equal(audit(&server, COMPONENT_CPU), before_uj + 900000000);
    assert_false(job_is_running(sim_booked(&sim, 1)));
    finish(&sim, &server);
}

static void a_counter_that_began_anew_keeps_what_it_gained_in_the_boot(void **state)
{
    (void)state;
    /* For a socket that drew 45 W, 40 W over 300 s are believable, and 1.5 kW over 30 s are not. */
    static const uint64_t shown_uj[] = {UINT64_C(12000000000), UINT64_C(45000000000)};
    for (int too_soon = 0; too_soon < 2; too_soon++) {
        struct sim sim;
        struct server server = {0};
        begin(&sim, false);
        run(&sim, 10);
        push(&sim, &server);
        stop_agent(&sim);
        memset(sim.start_uj, 0, sizeof sim.start_uj);
        memset(sim.energy_uj, 0, sizeof sim.energy_uj);
        sim.start_uj[SIM_SOCKET] = shown_uj[too_soon];
        TEXT_COPY(sim.settings.boot_id, "another");
        sim.clock_error_ns = sim.time_ns + (too_soon ? 10 : 280) * NS_PER_S;
        sim.time_ns = 20 * NS_PER_S;
        sim_start_agent(&sim, server.state);
        sim_tick(&sim);
        run(&sim, 10);
        push(&sim, &server);
        assert_int_equal(audit(&server, COMPONENT_CPU),
                         UINT64_C(1800000000) + (too_soon ? 0 : shown_uj[0]));
        finish(&sim, &server);
    }
}

static void a_cgroup_that_was_left_behind_is_no_job(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    struct sim_job wanted = busy;
    wanted.announced = false;
    struct sim_job *jobs[] = {sim_begin(&sim, wanted), NULL};
    wanted = (struct sim_job){2, 8, 4, -1, false, 1, 6};
    jobs[1] = sim_begin(&sim, wanted);
    run(&sim, 10);
    for (unsigned i = 0; i < 2; i++) {
        char path[PATH_MAX];
        sim_path(&sim, path, jobs[i]->id, "cgroup.procs");
        sim_write(path, "%s", i ? "77\n" : "");
        jobs[i]->load = 0;
    }
    run(&sim, 50);
    const struct job *first = sim_booked(&sim, 1);
    assert_true(job_is_running(first));
    run(&sim, 20);
    assert_false(job_is_running(first));
    assert_true(job_is_running(sim_booked(&sim, 2)));
    uint64_t booked_uj = first->total.energy[COMPONENT_CPU].uj;
    run(&sim, 30);
    assert_true(sim_booked(&sim, 1) == first && first->total.energy[COMPONENT_CPU].uj == booked_uj);

    struct server server = {0};
    push(&sim, &server);
    stop_agent(&sim);
    sim_start_agent(&sim, server.state);
    run(&sim, 10);
    assert_null(sim_booked(&sim, 1));
    assert_true(job_is_running(sim_booked(&sim, 2)));

    jobs[0]->load = 1;
    run(&sim, 10);
    assert_true(job_is_running(sim_booked(&sim, 1)));
    assert_int_equal(sim_booked(&sim, 1)->total.cpu_ns, 40 * NS_PER_S);
    finish(&sim, &server);
}

static void finds_out_whether_the_meter_has_the_gpus(void **state)
{
    (void)state;
    for (int has_gpus = 0; has_gpus < 2; has_gpus++) {
        struct sim sim;
        begin(&sim, true);
        sim.node_meter_has_gpus = has_gpus;
        run(&sim, 200);
        sim_begin(&sim, busy);
        run(&sim, 200);
        assert_int_equal(sim.books->lore.other.excludes_gpus, !has_gpus);
        assert_near(sim.books->now.meter[COMPONENT_OTHER].uj / 5e6, SIM_OTHER_W, 1);
        sim_destroy(&sim);
    }
}

static void assert_gpu_has_energy_and_no_memory(const struct books *books)
{
    static const char energy[] = "\njobwatt_job_gpu_energy_joules_total{",
                      memory[] = "\njobwatt_job_gpu_memory_bytes{";
    struct page page = {0};
    metrics_of_jobs(&page, books);
    assert_non_null(memmem(page.bytes, page.length, energy, strlen(energy)));
    assert_null(memmem(page.bytes, page.length, memory, strlen(memory)));
    free(page.bytes);
}

/* After a restart the driver may be gone, so that no tick ever looks at the job's GPU. */
static void gpu_memory_that_was_not_read_is_not_zero(void **state)
{
    (void)state;
    struct sim sim;
    begin(&sim, false);
    sim_begin(&sim, busy);
    run(&sim, 20);
    assert_gpu_has_energy_and_no_memory(sim.books);
    char *saved = books_save(sim.books);
    stop_agent(&sim);
    sim_start_agent(&sim, saved);
    assert_gpu_has_energy_and_no_memory(sim.books);
    free(saved);
    sim_destroy(&sim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(books_balance_through_wraps_gaps_and_restarts),
        cmocka_unit_test(each_job_gets_its_own_cpu_time_and_gpu_energy_through_restarts),
        cmocka_unit_test(shares_are_true_once_idle_power_is_learned),
        cmocka_unit_test(a_job_between_two_ticks_has_its_parents_cpu_time),
        cmocka_unit_test(a_job_whose_memory_was_never_seen_pays_for_dram),
        cmocka_unit_test(a_job_with_no_process_takes_no_cpu_time_from_one_that_ends),
        cmocka_unit_test(a_job_found_after_a_reboot_did_not_run_while_the_node_was_down),
        cmocka_unit_test(a_gpu_taken_while_the_agent_is_away_lowers_coverage),
        cmocka_unit_test(a_job_that_ends_while_the_agent_is_stalled_lasts_as_its_cpu_time_tells),
        cmocka_unit_test(without_cgroups_a_job_gets_the_cpu_time_that_it_could_have_used),
        cmocka_unit_test(a_long_absence_keeps_the_wraps_and_a_reboot_invents_nothing),
        cmocka_unit_test(a_counter_that_began_anew_keeps_what_it_gained_in_the_boot),
        cmocka_unit_test(a_cgroup_that_was_left_behind_is_no_job),
        cmocka_unit_test(finds_out_whether_the_meter_has_the_gpus),
        cmocka_unit_test(gpu_memory_that_was_not_read_is_not_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
