/* Single cases of accounting, with figures that can be worked out by hand. */
#include "agent/metrics/metrics.h"
#include "books_server.h"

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
