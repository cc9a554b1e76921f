#include "unit.h"

#include <string.h>

#include "analysis/host.h"
#include "base/clock.h"

#define RAPL_RANGE UINT64_C(262143328850)
#define JOULE UINT64_C(1000000)
#define START_NS (1000 * NS_PER_S)
#define SECONDS 100

/* One meter, read once a second. */
struct series {
    enum device_kind kind;
    enum metric metric;
    bool killed;
    enum rank rank;
    const char *source;
    struct reading readings[SECONDS + 1];
};

static struct series steady(enum metric metric, uint64_t watts)
{
    struct series series = {.kind = DEVICE_CPU, .metric = metric};
    for (uint64_t i = 0; i <= SECONDS; i++) {
        uint64_t raw = metric == METRIC_ENERGY ? (100000 + i * watts) * JOULE : watts * JOULE;
        series.readings[i] = (struct reading){raw, true};
    }
    return series;
}

static struct host_result analyse_window(const struct series *series, int64_t from_ns,
                                         int64_t to_ns)
{
    struct analysis_options options = {
        .from_ns = from_ns, .to_ns = to_ns, .cpu_rated_w = NAN, .socket_idle_w = NAN};
    struct host_analysis *analysis =
        host_analysis_create(&(struct host_info){.cpu_count = 4}, &options);
    assert_non_null(analysis);
    struct sink sink = host_analysis_sink(analysis);
    struct catalog catalog = {.source = "meter", .period_ns = NS_PER_S};
    if (series->source)
        TEXT_COPY(catalog.source, series->source);
    catalog_add_device(&catalog, series->kind, "device")->rank = series->rank;
    catalog_add_channel(&catalog, series->metric, 1)->range =
        series->metric == METRIC_ENERGY ? RAPL_RANGE : 0;
    sink.source(sink.self, 0, &catalog);
    catalog_clear(&catalog);
    for (int i = 0; i <= SECONDS; i++) {
        if (i == SECONDS && !series->killed)
            sink.stop(sink.self, START_NS + i * NS_PER_S);
        sink.samples(sink.self, START_NS + i * NS_PER_S, &(struct sample){0, &series->readings[i]},
                     1);
        if (i == 0)
            sink.start(sink.self, START_NS);
    }
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    return result;
}

/* Checks the whole run. With no warning given, there must be none. */
static void check(const struct series *series, uint64_t joules, enum basis basis, double coverage,
                  const char *warning)
{
    struct host_result result = analyse_window(series, INT64_MIN, INT64_MAX);
    assert_int_equal(result.usage.total.uj, joules * JOULE);
    assert_int_equal(result.usage.total.basis, basis);
    assert_int_equal(result.usage.components[COMPONENT_DRAM].basis, BASIS_NONE);
    assert_near(result.usage.runtime_s, SECONDS, 0);
    assert_near(result.usage.coverage, coverage, 1e-12);
    assert_int_equal(result.warnings.count, warning != NULL);
    if (warning && !strstr(result.warnings.items[0], warning))
        fail_msg("\"%s\" is not in: %s", warning, result.warnings.items[0]);
    host_result_clear(&result);
}

static void a_killed_run_counts_up_to_its_last_tick(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    series.killed = true;
    check(&series, 20000, BASIS_COUNTER, 1, NULL);
}

static void a_counter_that_returns_gives_the_true_total(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    series.readings[40] = series.readings[41] = (struct reading){0};
    check(&series, 20000, BASIS_COUNTER, 1, NULL);
}

static void a_reset_is_bridged_from_both_sides(void **state)
{
    (void)state;
    /* 50 s at 100 W, a lost second taken as 200 W, and 49 s at 300 W. */
    struct series series = steady(METRIC_ENERGY, 100);
    for (uint64_t i = 51; i <= SECONDS; i++)
        series.readings[i].raw = (i - 51) * 300 * JOULE;
    check(&series, 5000 + 200 + 14700, BASIS_COUNTER, 0.99, "reset");
}

static void a_jump_is_bridged(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    for (int i = 30; i <= SECONDS; i++)
        series.readings[i].raw += 50000 * JOULE;
    check(&series, 20000, BASIS_COUNTER, 0.99, "jumped");
}

/* The readings after `from`, up to `to`, repeat it. */
static void freeze(struct series *series, int from, int to, bool catches_up)
{
    uint64_t lost = series->readings[to].raw - series->readings[from].raw;
    for (int i = from + 1; i <= SECONDS; i++) {
        if (i <= to)
            series->readings[i] = series->readings[from];
        else if (!catches_up)
            series->readings[i].raw -= lost;
    }
}

static void a_counter_that_freezes_is_bridged(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    freeze(&series, 40, 42, false);
    check(&series, 20000, BASIS_COUNTER, 0.97, "never caught up");
    freeze(&series, 70, SECONDS, false);
    check(&series, 20000, BASIS_COUNTER, 0.67, "never caught up");
}

static void a_counter_that_catches_up_is_exact(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    freeze(&series, 40, 48, true);
    check(&series, 20000, BASIS_COUNTER, 1, NULL);
    struct host_result part =
        analyse_window(&series, START_NS + 42 * NS_PER_S, START_NS + 45 * NS_PER_S);
    assert_int_equal(part.usage.total.uj, 600 * JOULE);
    host_result_clear(&part);

    /* So it is if the load fell by half meanwhile. */
    for (int i = 49; i <= SECONDS; i++)
        series.readings[i].raw -= 900 * JOULE;
    check(&series, 19100, BASIS_COUNTER, 1, NULL);
}

static void a_counter_that_moves_seldom_is_not_frozen(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    for (int i = 2; i < SECONDS; i += 5)
        freeze(&series, i, i + 4 < SECONDS ? i + 4 : SECONDS, true);
    check(&series, 97 * 200, BASIS_COUNTER, 1, NULL);
}

static void a_standstill_may_be_true(void **state)
{
    (void)state;
    struct series twice = steady(METRIC_ENERGY, 200);
    freeze(&twice, 2, SECONDS, false);
    check(&twice, 400, BASIS_COUNTER, 1, "may be too low");

    struct series asleep = steady(METRIC_ENERGY, 200);
    asleep.kind = DEVICE_GPU;
    asleep.source = "intel_gpu";
    freeze(&asleep, 40, 45, false);
    check(&asleep, 19000, BASIS_COUNTER, 1, NULL);
}

static void a_false_zero_of_a_counter_is_spanned(void **state)
{
    (void)state;
    /* Young, old, and so near its range that 0 could pass for a wrap. */
    const uint64_t starts[] = {JOULE, 100000 * JOULE, RAPL_RANGE - 3000 * JOULE};
    for (size_t k = 0; k < 3; k++) {
        struct series series = steady(METRIC_ENERGY, 200);
        for (uint64_t i = 0; i <= SECONDS; i++)
            series.readings[i].raw =
                i == 5 || i == 6 ? 0 : (starts[k] + i * 200 * JOULE) % RAPL_RANGE;
        check(&series, 20000, BASIS_COUNTER, 1, NULL);
    }
}

static void a_false_dip_of_a_young_counter_is_a_gap(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    for (uint64_t i = 0; i <= SECONDS; i++)
        series.readings[i].raw = i == 5 ? 7 : (1 + i * 200) * JOULE;
    check(&series, 20000, BASIS_COUNTER, 0.98, "reset");
}

static void zero_watts_from_firmware_are_a_gap(void **state)
{
    (void)state;
    struct series series = steady(METRIC_POWER, 100);
    series.readings[0].raw = series.readings[7].raw = series.readings[8].raw = 0;
    check(&series, 10000 - 250, BASIS_INTEGRATED, 1, NULL); /* as in a log */
    series.rank = RANK_HWMON_GAUGE;
    check(&series, 10000, BASIS_INTEGRATED, 0.96, "0 W at times");
    series.kind = DEVICE_NODE;
    check(&series, 10000, BASIS_INTEGRATED, 0.96, "0 W at times");
}

static void missing_ends_are_bridged(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 200);
    for (int i = 0; i < 10; i++)
        series.readings[i].valid = series.readings[SECONDS - i].valid = false;
    check(&series, 20000, BASIS_COUNTER, 0.8, "missing");
}

static void an_impossible_power_is_a_gap(void **state)
{
    (void)state;
    struct series series = steady(METRIC_POWER, 22);
    series.readings[7].raw = 4294967295000;
    check(&series, 2200, BASIS_INTEGRATED, 0.98, "impossible");
}

static void a_ramp_of_power_is_integrated_exactly(void **state)
{
    (void)state;
    struct series series = steady(METRIC_POWER, 0);
    series.kind = DEVICE_GPU;
    for (uint64_t i = 0; i <= SECONDS; i++)
        series.readings[i].raw = 3 * i * JOULE;
    check(&series, 15000, BASIS_INTEGRATED, 1, NULL);
    struct host_result part =
        analyse_window(&series, START_NS + 10500 * NS_PER_MS, START_NS + 20500 * NS_PER_MS);
    assert_int_equal(part.usage.total.uj, 465 * JOULE);
    assert_near(part.usage.runtime_s, 10, 0);
    host_result_clear(&part);
}

static void a_dead_meter_is_missing_not_zero(void **state)
{
    (void)state;
    struct series series = steady(METRIC_ENERGY, 0);
    struct host_result result = analyse_window(&series, INT64_MIN, INT64_MAX);
    assert_int_equal(result.usage.total.basis, BASIS_NONE);
    assert_true(result.warnings.count > 0);
    host_result_clear(&result);
}

static uint64_t window_uj(const struct series *series, int64_t from_ns, int64_t to_ns)
{
    struct host_result result = analyse_window(series, from_ns, to_ns);
    uint64_t uj = result.usage.total.uj;
    host_result_clear(&result);
    return uj;
}

static void check_windows(const struct series *series, uint64_t truth_uj, uint64_t seed)
{
    uint64_t sum_uj = 0;
    for (int64_t from_ns = START_NS, to_ns; from_ns < START_NS + SECONDS * NS_PER_S;
         from_ns = to_ns) {
        to_ns = from_ns + 1 + (int64_t)(next_random(&seed) % (7 * NS_PER_S));
        if (next_random(&seed) % 4 == 0)
            to_ns += NS_PER_S - to_ns % NS_PER_S; /* right on a reading */
        sum_uj += window_uj(series, from_ns, to_ns);
    }
    assert_int_equal(sum_uj, truth_uj);
}

static void adjoining_windows_of_a_counter_add_up_exactly(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 20; run++) {
        struct series series = steady(METRIC_ENERGY, 0);
        uint64_t seed = run * 7919, truth_uj = 0;
        for (int i = 0; i <= SECONDS; i++) {
            truth_uj += i ? JOULE + next_random(&seed) % (400 * JOULE) : 0;
            series.readings[i].raw = (RAPL_RANGE - 9000 * JOULE + truth_uj) % RAPL_RANGE;
        }
        check_windows(&series, truth_uj, seed);
        for (int i = 80; i <= SECONDS; i++)
            series.readings[i].raw += 50000 * JOULE;
        freeze(&series, 20, 26, run % 2);
        freeze(&series, 50, 51, true);
        check_windows(&series, window_uj(&series, INT64_MIN, INT64_MAX), seed);
    }
}

static void adjoining_windows_of_power_add_up_exactly(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 20; run++) {
        struct series series = steady(METRIC_POWER, 100);
        uint64_t seed = run * 7919, truth_uj = 100 * JOULE;
        for (int i = 1; i < SECONDS; i++)
            truth_uj += series.readings[i].raw = JOULE + next_random(&seed) % (400 * JOULE);
        assert_int_equal(window_uj(&series, INT64_MIN, INT64_MAX), truth_uj);
        check_windows(&series, truth_uj, seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_run_counts_up_to_its_last_tick),
        cmocka_unit_test(a_counter_that_returns_gives_the_true_total),
        cmocka_unit_test(a_reset_is_bridged_from_both_sides),
        cmocka_unit_test(a_jump_is_bridged),
        cmocka_unit_test(a_counter_that_freezes_is_bridged),
        cmocka_unit_test(a_counter_that_catches_up_is_exact),
        cmocka_unit_test(a_counter_that_moves_seldom_is_not_frozen),
        cmocka_unit_test(a_standstill_may_be_true),
        cmocka_unit_test(a_false_zero_of_a_counter_is_spanned),
        cmocka_unit_test(a_false_dip_of_a_young_counter_is_a_gap),
        cmocka_unit_test(zero_watts_from_firmware_are_a_gap),
        cmocka_unit_test(missing_ends_are_bridged),
        cmocka_unit_test(an_impossible_power_is_a_gap),
        cmocka_unit_test(a_ramp_of_power_is_integrated_exactly),
        cmocka_unit_test(a_dead_meter_is_missing_not_zero),
        cmocka_unit_test(adjoining_windows_of_a_counter_add_up_exactly),
        cmocka_unit_test(adjoining_windows_of_power_add_up_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
