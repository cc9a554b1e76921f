/* Seeded runs of random jobs, wraps, gaps and restarts. */
#include "books_server.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(books_balance_through_wraps_gaps_and_restarts),
        cmocka_unit_test(each_job_gets_its_own_cpu_time_and_gpu_energy_through_restarts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
