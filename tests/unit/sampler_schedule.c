#include "fake_node.h"

#define MAX_SAMPLES 2048

/* When each source was sampled. */
struct log {
    int64_t times_ns[2][MAX_SAMPLES];
    atomic_size_t counts[2];
    enum source_state states[2];
};

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    ((struct log *)self)->states[source] = catalog->state;
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct log *log = self;
    for (size_t i = 0; i < count; i++) {
        unsigned source = samples[i].source;
        log->times_ns[source][log->counts[source] % MAX_SAMPLES] = time_ns;
        log->counts[source]++;
    }
}

static void on_edge(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
}

static struct sink log_sink(struct log *log)
{
    return (struct sink){log, on_source, on_samples, on_edge, on_edge};
}

static void run_alone(struct fake_node *node, struct log *log, int64_t period_ns, int64_t span_ns)
{
    fake_node_open(node, 1, period_ns, log_sink(log));
    assert_int_equal(sampler_start(node->sampler, PATIENCE_NS), BOOT_NS);
    fake_node_run_to(node, BOOT_NS + span_ns);
    fake_node_stop(node);
}

static void late_wake_ups_add_no_drift(void **state)
{
    (void)state;
    static struct log log;
    static struct fake_node node = {.late_ns = 300 * NS_PER_MS};
    run_alone(&node, &log, NS_PER_S, 1000500 * NS_PER_MS);
    assert_int_equal(log.counts[0], 1002);
    for (int tick = 1; tick <= 1000; tick++)
        assert_int_equal(log.times_ns[0][tick], BOOT_NS + tick * NS_PER_S + node.late_ns);
}

static void missed_ticks_are_not_made_up_in_a_burst(void **state)
{
    (void)state;
    static struct log log;
    static struct fake_node node = {.late_ns = 2500 * NS_PER_MS};
    run_alone(&node, &log, NS_PER_S, 31 * NS_PER_S);
    assert_int_equal(log.counts[0], 12);
    for (int tick = 1; tick <= 10; tick++)
        assert_int_equal(log.times_ns[0][tick], BOOT_NS + tick * (3 * NS_PER_S) + NS_PER_S / 2);
}

static void a_failing_source_is_backed_off_and_recovers(void **state)
{
    (void)state;
    static struct log log;
    static struct fake_node node = {
        .meters = {{.fails_from_ns = BOOT_NS + NS_PER_S, .fails_to_ns = BOOT_NS + 61 * NS_PER_S}}};
    run_alone(&node, &log, 10 * NS_PER_MS, 63 * NS_PER_S);
    size_t failing = 0, recovered = 0;
    for (size_t i = 1; i + 1 < log.counts[0]; i++) {
        int64_t at_ns = log.times_ns[0][i] - BOOT_NS;
        assert_in_range(log.times_ns[0][i] - log.times_ns[0][i - 1], 10 * NS_PER_MS, NS_PER_S);
        failing += at_ns >= NS_PER_S && at_ns < 61 * NS_PER_S;
        recovered += at_ns > 62 * NS_PER_S;
    }
    assert_in_range(failing, 60, 150); /* of 6000 ticks */
    assert_int_equal(recovered, 100);
}

/* Moves the clock a second at a time, and expects the source's sample at each. */
static void expect_every_tick(struct fake_node *node, struct log *log, unsigned source,
                              int64_t first_ns)
{
    for (int tick = 0; tick < 60; tick++) {
        size_t count = log->counts[source];
        node->now_ns = first_ns + tick * NS_PER_S;
        await(log->counts[source] > count);
        assert_int_equal(log->times_ns[source][count], first_ns + tick * NS_PER_S);
        /* The sampler has then planned its next tick. */
        await(node->parked_ns > node->now_ns);
    }
    size_t count = log->counts[source];
    fake_node_stop(node);
    assert_int_equal(log->counts[source], count + 1);
}

static void a_source_that_hangs_in_open_costs_the_others_nothing(void **state)
{
    (void)state;
    static struct log log;
    static struct fake_node node = {.meters = {{.hangs_in_open = true}}};
    fake_node_open(&node, 2, NS_PER_S, log_sink(&log));
    await(node.meters[0].hung);
    node.now_ns += PATIENCE_NS;
    int64_t start_ns = sampler_start(node.sampler, PATIENCE_NS);
    assert_int_equal(log.counts[1], 1);
    assert_int_equal(log.times_ns[1][0], start_ns);
    expect_every_tick(&node, &log, 1, start_ns + NS_PER_S);
    assert_int_equal(log.counts[0], 0);
    assert_int_equal(log.states[0], SOURCE_FAILED);
}

static void a_source_that_hangs_in_read_costs_the_others_nothing(void **state)
{
    (void)state;
    static struct log logs[2];
    static struct fake_node nodes[2];
    for (unsigned hung = 0; hung < 2; hung++) {
        struct fake_node *node = &nodes[hung];
        struct log *log = &logs[hung];
        node->meters[hung].hangs_in_read = 2;
        fake_node_open(node, 2, NS_PER_S, log_sink(log));
        int64_t start_ns = sampler_start(node->sampler, PATIENCE_NS);
        node->now_ns = start_ns + NS_PER_S;
        await(node->meters[hung].hung);
        node->now_ns += NS_PER_S / 2;
        sampler_watch(node->sampler);
        await(log->counts[!hung] == 2);
        expect_every_tick(node, log, !hung, start_ns + 2 * NS_PER_S);
        assert_int_equal(log->counts[hung], 1);
    }
}

static void a_slow_source_gets_a_thread_of_its_own(void **state)
{
    (void)state;
    static struct log log;
    static struct fake_node node = {
        .meters = {{.read_takes_ns = 80 * NS_PER_MS, .hangs_in_read = 6}}};
    fake_node_open(&node, 2, NS_PER_S, log_sink(&log));
    await(log.counts[0] == 1);
    int64_t tick_ns = sampler_start(node.sampler, PATIENCE_NS);
    while (!node.meters[0].hung) {
        size_t slow = log.counts[0], other = log.counts[1];
        node.now_ns = tick_ns += NS_PER_S;
        await(log.counts[1] > other && (log.counts[0] > slow || node.meters[0].hung));
    }
    /* Nobody calls sampler_watch: its slowness alone has set it apart before this endless read. */
    expect_every_tick(&node, &log, 1, tick_ns + NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_wake_ups_add_no_drift),
        cmocka_unit_test(missed_ticks_are_not_made_up_in_a_burst),
        cmocka_unit_test(a_failing_source_is_backed_off_and_recovers),
        cmocka_unit_test(a_source_that_hangs_in_open_costs_the_others_nothing),
        cmocka_unit_test(a_source_that_hangs_in_read_costs_the_others_nothing),
        cmocka_unit_test(a_slow_source_gets_a_thread_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
