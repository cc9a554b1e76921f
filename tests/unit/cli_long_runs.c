/* Hours of the real sampler on a fake clock, through a recording and into the analysis. */
#include "fake_node.h"

#include <sys/syscall.h>
#include <time.h>

#include "analysis/host.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define JOULE UINT64_C(1000000)
#define HOUR_NS (3600 * NS_PER_S)
#define UNIX_NS (1762074000 * NS_PER_S)

static _Atomic int64_t wall_ns;
static atomic_int wall_reads;

/* Stands in for libc's in this program, so that the wall clock can step. */
int clock_gettime(clockid_t id, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    if (id != CLOCK_REALTIME)
        return (int)syscall(SYS_clock_gettime, id, time);
    wall_reads++;
    *time = clock_timespec(wall_ns);
    return 0;
}

static struct usage measure(struct fake_node *node, int64_t period_ns, int64_t span_ns,
                            int64_t wall_step_ns)
{
    wall_ns = UNIX_NS;
    wall_reads = 0;
    struct run_info info = {.anchor_unix_ns = clock_unix_ns(), .anchor_ns = BOOT_NS};
    struct recording_writer *writer = recording_writer_create(-1, &info);
    fake_node_open(node, 1, period_ns, recording_writer_sink(writer));
    int64_t start_ns = sampler_start(node->sampler, PATIENCE_NS);
    fake_node_run_to(node, start_ns + span_ns / 2);
    wall_ns += span_ns / 2 + wall_step_ns;
    fake_node_run_to(node, start_ns + span_ns);
    fake_node_stop(node);
    recording_writer_finish(writer);

    struct recording_input input = {.fd = -1};
    input.unsaved = recording_writer_unsaved(writer, &input.unsaved_count);
    struct recording_reader *reader;
    struct error err;
    assert_int_equal(recording_reader_open(&input, &info, &reader, &err), 0);
    struct analysis_options options = {
        .from_ns = INT64_MIN, .to_ns = INT64_MAX, .cpu_rated_w = NAN, .socket_idle_w = NAN};
    struct host_analysis *analysis = host_analysis_create(&info.host, &options);
    struct sink sink = host_analysis_sink(analysis);
    struct recording_outcome outcome;
    struct host_result result;
    assert_int_equal(recording_reader_replay(reader, &sink, &outcome, &err), 0);
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    assert_true(outcome.complete);
    assert_int_equal(info.anchor_unix_ns, UNIX_NS);
    assert_int_equal(wall_reads, 1);
    assert_int_equal(result.warnings.count, 0);
    struct usage usage = result.usage;
    assert_near(usage.coverage, 1, 0);
    assert_near(usage.runtime_s, clock_seconds(span_ns), 0);
    host_result_clear(&result);
    host_analysis_destroy(analysis);
    recording_reader_destroy(reader);
    recording_writer_destroy(writer);
    return usage;
}

static void a_long_period_misses_no_wrap(void **state)
{
    (void)state;
    static struct fake_node node = {.meters = {{.watts = 200}}};
    struct usage usage = measure(&node, 3000 * NS_PER_S, 3000 * NS_PER_S, 0);
    assert_int_equal(usage.total.uj, 600000 * JOULE);
    assert_int_equal(usage.total.basis, BASIS_COUNTER);
}

static void a_command_shorter_than_the_period_is_exact(void **state)
{
    (void)state;
    static struct fake_node node = {.meters = {{.watts = 220}}};
    assert_int_equal(measure(&node, NS_PER_S, 200 * NS_PER_MS, 0).total.uj, 44 * JOULE);
}

static void a_step_of_the_wall_clock_changes_nothing(void **state)
{
    (void)state;
    static struct fake_node nodes[2];
    for (int i = 0; i < 2; i++) {
        nodes[i].meters[0].watts = 200;
        struct usage usage = measure(&nodes[i], NS_PER_S, 8 * HOUR_NS, i ? HOUR_NS : -HOUR_NS);
        assert_int_equal(usage.total.uj, 5760000 * JOULE);
    }
}

static void power_readings_are_integrated(void **state)
{
    (void)state;
    static struct fake_node node = {.late_ns = 1234567,
                                    .meters = {{.watts = 100, .power_only = true}}};
    struct energy gpu = measure(&node, NS_PER_S, HOUR_NS, 0).components[COMPONENT_GPU];
    assert_int_equal(gpu.uj, 360000 * JOULE); /* 0.1 kWh */
    assert_int_equal(gpu.basis, BASIS_INTEGRATED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_period_misses_no_wrap),
        cmocka_unit_test(a_command_shorter_than_the_period_is_exact),
        cmocka_unit_test(a_step_of_the_wall_clock_changes_nothing),
        cmocka_unit_test(power_readings_are_integrated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
