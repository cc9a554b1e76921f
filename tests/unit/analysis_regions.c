#include "unit.h"

#include <string.h>

#include "analysis/host.h"
#include "analysis/regions/regions.h"
#include "base/array.h"
#include "base/clock.h"

#define JOULE UINT64_C(1000000)
#define START_NS (1000 * NS_PER_S)
#define SECONDS 20
#define AT(seconds) (START_NS + (int64_t)((seconds)*1e9 + 0.5))
#define BEGIN(seconds, name, ...)                      \
    {                                                  \
        AT(seconds), name, .begins = true, __VA_ARGS__ \
    }
#define END(seconds, name, ...)                         \
    {                                                   \
        AT(seconds), name, .begins = false, __VA_ARGS__ \
    }

/* A and A_AGAIN have one text. */
enum {
    A,
    B,
    C,
    A_AGAIN
};
enum {
    CPU,
    GPU,
    NODE,
    BUSY,
    TOTAL,
    MEMORY,
    GPU_MEMORY,
    CHANNELS
};

/* Four CPUs and half a GPU, read once a second. */
struct run {
    struct reading readings[SECONDS + 1][CHANNELS];
    const struct mark *marks;
    size_t mark_count;
    uint64_t lost;
    struct analysis_options options;
};

/* 100 W and one busy CPU for ten seconds, then 300 W and three. */
static struct run two_phases(const struct mark *marks, size_t count)
{
    struct run run = {.marks = marks,
                      .mark_count = count,
                      .options = {.from_ns = INT64_MIN,
                                  .to_ns = INT64_MAX,
                                  .use_model = true,
                                  .cpu_rated_w = 400,
                                  .socket_idle_w = NAN}};
    for (uint64_t i = 0; i <= SECONDS; i++) {
        uint64_t busy_s = i <= 10 ? i : 3 * i - 20;
        run.readings[i][CPU] = (struct reading){(50000 + 100 * busy_s) * JOULE, true};
        run.readings[i][BUSY] = (struct reading){busy_s * NS_PER_S, true};
        run.readings[i][TOTAL] = (struct reading){4 * i * NS_PER_S, true};
    }
    return run;
}

static void feed(const struct run *run, struct sink sink)
{
    struct catalog catalog = {.source = "node", .period_ns = NS_PER_S};
    catalog_add_device(&catalog, DEVICE_CPU, "cpu");
    catalog_add_channel(&catalog, METRIC_ENERGY, 1);
    bool has_gpu = run->readings[0][GPU].valid, has_node = run->readings[0][NODE].valid;
    catalog_add_device(&catalog, has_gpu ? DEVICE_GPU : DEVICE_DETAIL, "gpu0")->share_den =
        has_node ? 1 : 2;
    catalog_add_channel(&catalog, METRIC_POWER, JOULE);
    catalog_add_device(&catalog, has_node ? DEVICE_NODE : DEVICE_DETAIL, "node");
    catalog_add_channel(&catalog, METRIC_ENERGY, JOULE);
    catalog_add_device(&catalog, DEVICE_SYSTEM, "system");
    catalog_add_channel(&catalog, METRIC_CPU_BUSY, 1);
    catalog_add_channel(&catalog, METRIC_CPU_TOTAL, 1);
    catalog_add_channel(&catalog, METRIC_MEM_USED, 1);
    catalog_add_channel(&catalog, METRIC_MEM_PEAK, 1)->device = 1;
    sink.source(sink.self, 0, &catalog);
    catalog_clear(&catalog);
    sink.start(sink.self, START_NS);
    for (int i = 0; i <= SECONDS; i++)
        sink.samples(sink.self, AT(i), &(struct sample){0, run->readings[i]}, 1);
    sink.stop(sink.self, AT(SECONDS));
    if (!sink.marks)
        return;
    for (uint32_t name = A; name <= A_AGAIN; name++)
        sink.region_name(sink.self, name, (const char *[]){"a", "b", "c", "a"}[name]);
    sink.marks(sink.self, run->marks, run->mark_count);
    sink.marks_lost(sink.self, run->lost, "the buffer was full");
}

static struct host_result analyse(const struct run *run)
{
    struct host_analysis *analysis =
        host_analysis_create(&(struct host_info){.cpu_count = 4}, &run->options);
    assert_non_null(analysis);
    int passes = 0;
    do {
        feed(run, host_analysis_sink(analysis));
        passes++;
    } while (host_analysis_rewind(analysis));
    assert_int_equal(passes, run->mark_count ? 2 : 1);
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    return result;
}

static void check(const struct region_result *region, const char *name, uint64_t calls,
                  double runtime_s, double joules)
{
    assert_string_equal(region->name, name);
    assert_int_equal(region->calls, calls);
    assert_near(region->runtime_s, runtime_s, 1e-9);
    assert_near(energy_joules(region->energy), joules, 1e-5);
}

static bool warns(const struct host_result *result, const char *text)
{
    for (size_t i = 0; i < result->warnings.count; i++) {
        if (strstr(result->warnings.items[i], text))
            return true;
    }
    return false;
}

static void a_run_without_marks_is_read_once(void **state)
{
    (void)state;
    struct run run = two_phases(NULL, 0);
    struct host_result result = analyse(&run);
    assert_int_equal(result.region_count, 0);
    host_result_clear(&result);
}

static void recursion_counts_its_time_once(void **state)
{
    (void)state;
    const struct mark marks[] = {BEGIN(1, A), BEGIN(1.25, A_AGAIN), END(1.75, A), END(2, A)};
    struct run run = two_phases(marks, ARRAY_LENGTH(marks));
    struct host_result result = analyse(&run);
    assert_int_equal(result.region_count, 1);
    assert_int_equal(result.warnings.count, 0);
    const struct region_result *a = result.regions;
    check(a, "a", 2, 1, 100);
    assert_near(a->call_s.mean, 0.75, 1e-12);
    assert_near(a->call_s.least, 0.5, 1e-12);
    assert_near(a->call_j.most, 100, 1e-9);
    assert_near(spread_deviation(&a->call_j), 25 * sqrt(2), 1e-9);
    assert_true(a->interpolated);
    host_result_clear(&result);
}

static void ranks_and_threads_overlap(void **state)
{
    (void)state;
    const struct mark marks[] = {
        BEGIN(9, A, .thread = 1, .rank = 5), BEGIN(4, A, .thread = 2, .rank = 2),
        END(12, A, .thread = 1, .rank = 5),  BEGIN(6, A, .thread = 3, .rank = 2),
        END(10, A, .thread = 3, .rank = 2),  END(7, A, .thread = 2, .rank = 2)};
    struct run run = two_phases(marks, ARRAY_LENGTH(marks));
    struct host_result hosts[3] = {analyse(&run), analyse(&run), analyse(&run)};
    const struct region_result *a = hosts[0].regions;
    check(a, "a", 3, 8, 1200);
    assert_near(a->power_w, 150, 1e-9);
    assert_near(a->cpu_util_pct, 37.5, 1e-9);
    assert_false(a->interpolated);
    assert_int_equal(a->rank_count, 2);
    assert_int_equal(a->ranks[0].calls, 2);
    assert_near(a->ranks[0].runtime_s, 6, 1e-9);
    assert_int_equal(a->ranks[1].rank, 5);
    assert_near(a->ranks[1].energy_j, 700, 1e-9);

    /* Two hosts side by side, then one more round. */
    hosts[2].round = 1;
    struct region_result *all;
    size_t count;
    assert_int_equal(regions_of_hosts(hosts, 3, &all, &count), 0);
    assert_int_equal(count, 1);
    check(all, "a", 9, 16, 3600);
    assert_near(all->power_w, 225, 1e-9);
    assert_near(spread_deviation(&all->call_s), 0.5, 1e-9);
    assert_int_equal(all->rank_count, 2);
    assert_int_equal(all->ranks[0].calls, 6);
    regions_free(all, count);
    for (int i = 0; i < 3; i++)
        host_result_clear(&hosts[i]);
}

static void faulty_marks_are_named(void **state)
{
    (void)state;
    const struct mark marks[] = {BEGIN(18, A), END(19, B), BEGIN(21, C), END(22, C), END(3, 99)};
    struct run run = two_phases(marks, ARRAY_LENGTH(marks));
    run.lost = 7;
    struct host_result result = analyse(&run);
    assert_int_equal(result.region_count, 2);
    check(&result.regions[0], "a", 1, 2, 600);
    check(&result.regions[1], "c", 1, 0, 0);
    assert_true(warns(&result, "\"a\": 1 call has no matching end"));
    assert_true(warns(&result, "\"b\": 1 end has no matching begin"));
    assert_true(warns(&result, "\"c\": its time and energy leave out 1 call"));
    assert_true(warns(&result, "7 region marks were lost because the buffer was full"));
    assert_true(warns(&result, "1 region mark was lost because the name"));
    host_result_clear(&result);
}

static const struct mark phases[] = {BEGIN(0, A),  BEGIN(0, B), END(10, B),
                                     BEGIN(10, C), END(20, C),  END(20, A)};

static void check_phases(const struct run *run, double first_j, double second_j, enum basis basis)
{
    struct host_result result = analyse(run);
    assert_int_equal(result.regions[0].energy.uj, result.usage.total.uj);
    assert_int_equal(result.regions[0].energy.basis, basis);
    assert_int_equal(result.regions[1].energy.uj + result.regions[2].energy.uj,
                     result.usage.total.uj);
    assert_near(energy_joules(result.regions[1].energy), first_j, 1e-5);
    assert_near(energy_joules(result.regions[2].energy), second_j, 1e-5);
    host_result_clear(&result);
}

static void a_window_clips_and_a_gap_is_bridged(void **state)
{
    (void)state;
    struct run run = two_phases(phases, ARRAY_LENGTH(phases));
    run.options.from_ns = AT(7.5);
    run.options.to_ns = AT(10.5);
    check_phases(&run, 250, 150, BASIS_COUNTER);
    run.options.from_ns = AT(10);
    struct host_result result = analyse(&run);
    assert_int_equal(result.region_count, 2);
    assert_int_equal(result.warnings.count, 0);
    host_result_clear(&result);

    run = two_phases(phases, ARRAY_LENGTH(phases));
    for (int i = 5; i <= SECONDS; i++)
        run.readings[i][CPU].raw -= 50000 * JOULE;
    check_phases(&run, 1000, 3000, BASIS_COUNTER);
}

static void the_model_follows_the_load(void **state)
{
    (void)state;
    struct run run = two_phases(phases, ARRAY_LENGTH(phases));
    for (int i = 0; i <= SECONDS; i++) {
        run.readings[i][CPU].valid = false;
        run.readings[i][MEMORY] = (struct reading){10000000000, true};
    }
    check_phases(&run, 4000 * (0.21 + 0.79 * 0.25) + 37.25, 4000 * (0.21 + 0.79 * 0.75) + 37.25,
                 BASIS_MODELLED);
    run.options.use_model = false;
    struct host_result result = analyse(&run);
    assert_int_equal(result.regions[1].energy.basis, BASIS_NONE);
    assert_true(isnan(result.regions[1].power_w));
    assert_near(result.regions[1].cpu_util_pct, 25, 1e-9);
    host_result_clear(&result);
}

static void a_node_meter_is_the_total(void **state)
{
    (void)state;
    struct run run = two_phases(phases, ARRAY_LENGTH(phases));
    for (uint64_t i = 0; i <= SECONDS; i++) {
        run.readings[i][GPU] = (struct reading){50, true};
        run.readings[i][NODE] = (struct reading){i <= 10 ? 200 * i : 700 * i - 5000, true};
    }
    check_phases(&run, 2000, 7000, BASIS_INTEGRATED);
}

static void gpu_memory_is_not_the_neighbours(void **state)
{
    (void)state;
    const struct mark marks[] = {BEGIN(0.5, A), END(5.5, A),   BEGIN(5.5, B),
                                 END(9, B),     BEGIN(3.2, C), END(3.4, C)};
    struct run run = two_phases(marks, ARRAY_LENGTH(marks));
    for (uint64_t i = 0; i <= SECONDS; i++) {
        run.readings[i][GPU] = (struct reading){50, true};
        run.readings[i][GPU_MEMORY] = (struct reading){i <= 6 ? 4000 : 100, true};
    }
    struct host_result result = analyse(&run);
    for (int i = A; i <= C; i++)
        assert_near(result.regions[i].gpu_mem_peak_bytes, i == B ? 100 : 4000, 0);
    host_result_clear(&result);
}

enum {
    MS = SECONDS * 1000,
    THREADS = 7
};

/* Steps through every millisecond, in the middle of which a straight line has its mean. */
static void compare_with_brute_force(uint64_t seed)
{
    static struct mark marks[THREADS * 64];
    static bool open[C + 1][MS];
    memset(open, 0, sizeof open);
    struct run run = two_phases(marks, 0);
    for (int i = 0; i <= SECONDS; i++) {
        run.readings[i][GPU] = (struct reading){1 + next_random(&seed) % 700, true};
        run.readings[i][CPU].raw =
            i ? run.readings[i - 1][CPU].raw + next_random(&seed) % (400 * JOULE) : 0;
    }
    uint64_t calls[C + 1] = {0};
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        int depth[C + 1] = {0};
        for (int ms = (int)(next_random(&seed) % MS), left = 60; left && ms < MS; left--) {
            uint32_t name = (uint32_t)(next_random(&seed) % 3);
            bool begins = !depth[name] || next_random(&seed) % 5 == 0;
            depth[name] += begins ? 1 : -1;
            calls[name] += begins;
            marks[run.mark_count++] =
                (struct mark){START_NS + ms * NS_PER_MS, name, thread, thread % 3, begins};
            for (int end = left > 1 ? ms + (int)(next_random(&seed) % 600) : MS;
                 ms < end && ms < MS; ms++) {
                for (int i = A; i <= C; i++)
                    open[i][ms] |= depth[i] > 0;
            }
        }
    }
    struct host_result result = analyse(&run);
    assert_int_equal(result.region_count, 3);
    for (int name = A; name <= C; name++) {
        double joules = 0, seconds = 0;
        for (int ms = 0; ms < MS; ms++) {
            const struct reading *before = run.readings[ms / 1000],
                                 *after = run.readings[ms / 1000 + 1];
            double part = (ms % 1000 + 0.5) / 1000;
            double gpu_w = (double)before[GPU].raw * (1 - part) + (double)after[GPU].raw * part;
            joules += open[name][ms] * 1e-3 *
                      ((double)(after[CPU].raw - before[CPU].raw) / 1e6 + gpu_w / 2);
            seconds += open[name][ms] * 1e-3;
        }
        assert_int_equal(result.regions[name].calls, calls[name]);
        assert_near(result.regions[name].runtime_s, seconds, 1e-8);
        assert_near(energy_joules(result.regions[name].energy), joules, 1e-4);
    }
    host_result_clear(&result);
}

static void random_marks_agree_with_brute_force(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 100; run++)
        compare_with_brute_force(run * 7919);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_without_marks_is_read_once),
        cmocka_unit_test(recursion_counts_its_time_once),
        cmocka_unit_test(ranks_and_threads_overlap),
        cmocka_unit_test(faulty_marks_are_named),
        cmocka_unit_test(a_window_clips_and_a_gap_is_bridged),
        cmocka_unit_test(the_model_follows_the_load),
        cmocka_unit_test(a_node_meter_is_the_total),
        cmocka_unit_test(gpu_memory_is_not_the_neighbours),
        cmocka_unit_test(random_marks_agree_with_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
