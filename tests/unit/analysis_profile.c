#include "unit.h"

#include "analysis/chart/profile.h"
#include "analysis/host.h"
#include "base/clock.h"

#define START_NS (1000 * NS_PER_S)

/* A source with one energy counter, whose power is `high` from one time to another. */
struct meter {
    enum device_kind kind;
    enum rank rank;
    double watts, high_w, high_from_s, high_to_s;
    double late_s; /* after the tick */
    double step_s; /* between the counter's moves, if above 0 */
};

static uint64_t counter_at(const struct meter *meter, double seconds)
{
    if (meter->step_s > 0)
        seconds = (double)(int64_t)(seconds / meter->step_s + 1e-6) * meter->step_s;
    double high_s =
        figure_clamp(seconds, meter->high_from_s, meter->high_to_s) - meter->high_from_s;
    return (uint64_t)(1e6 * (1 + meter->watts * (seconds - high_s) + meter->high_w * high_s) + 0.5);
}

static void read_meters(const struct sink *sink, const struct meter *meters, unsigned count,
                        double seconds, bool on_time)
{
    for (unsigned i = 0; i < count; i++) {
        double own_s = seconds + (on_time ? 0 : meters[i].late_s);
        struct reading reading = {counter_at(&meters[i], own_s), true};
        sink->samples(sink->self, START_NS + (int64_t)(own_s * 1e9 + 0.5),
                      &(struct sample){i, &reading}, 1);
    }
}

static struct host_result analyse(const struct meter *meters, unsigned count, double period_s,
                                  double length_s, struct analysis_options options)
{
    options.from_ns = INT64_MIN;
    options.to_ns = INT64_MAX;
    options.cpu_rated_w = options.socket_idle_w = NAN;
    struct host_analysis *analysis =
        host_analysis_create(&(struct host_info){.cpu_count = 1}, &options);
    struct sink sink = host_analysis_sink(analysis);
    for (unsigned i = 0; i < count; i++) {
        struct catalog catalog = {.source = "meter", .period_ns = (int64_t)(period_s * 1e9)};
        catalog_add_device(&catalog, meters[i].kind, "device")->rank = meters[i].rank;
        catalog_add_channel(&catalog, METRIC_ENERGY, 1);
        sink.source(sink.self, i, &catalog);
        catalog_clear(&catalog);
    }
    sink.start(sink.self, START_NS);
    for (int tick = 0; tick * period_s < length_s; tick++)
        read_meters(&sink, meters, count, tick * period_s, !tick);
    sink.stop(sink.self, START_NS + (int64_t)(length_s * 1e9 + 0.5));
    read_meters(&sink, meters, count, length_s, true);
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    return result;
}

static double peak_of(const struct meter *meters, unsigned count, double period_s, double length_s)
{
    struct host_result result = analyse(meters, count, period_s, length_s,
                                        (struct analysis_options){.detail = DETAIL_FULL});
    const struct course *course = &result.profile->courses[COURSE_PEAK];
    double peak = NAN;
    for (size_t i = 0; i < course->count; i++)
        figure_raise(&peak, course->values[i]);
    host_result_clear(&result);
    return peak;
}

static void peaks_add_up_only_where_they_coincide(void **state)
{
    (void)state;
    /* Around the places where the waiting readings are swept, too. */
    for (int second = 508; second < 5000; second += second % 512 == 4 ? 504 : 1) {
        struct meter meters[] = {
            {DEVICE_CPU, RANK_BEST, 100, 400, second, second + 1},
            {DEVICE_GPU, RANK_BEST, 200, 700, second - 0.01, second + 0.99, .late_s = -0.01}};
        assert_near(peak_of(meters, 2, 1, 5000), 1100, 0.01);
        /* The GPU's next interval shares a hundredth of a second with the CPU's. */
        meters[1].high_from_s++;
        meters[1].high_to_s++;
        assert_near(peak_of(meters, 2, 1, 5000), 800, 0.01);
    }
}

static void a_meter_that_does_not_count_adds_no_peak(void **state)
{
    (void)state;
    struct meter meters[] = {{DEVICE_CPU, RANK_BEST, 100, 300, 2000, 2001},
                             {DEVICE_CPU, RANK_HWMON_COUNTER, 100, 900, 2001, 2002}};
    assert_near(peak_of(meters, 2, 1, 5000), 300, 0.01);
}

static void the_nodes_own_meter_can_have_the_peak(void **state)
{
    (void)state;
    struct meter meters[] = {{DEVICE_CPU, RANK_BEST, 100},
                             {DEVICE_NODE, RANK_BEST, 250, 900, 2001, 2002}};
    assert_near(peak_of(meters, 2, 1, 5000), 900, 0.01);
}

static void a_counter_that_moves_in_steps_gives_no_false_peak(void **state)
{
    (void)state;
    struct meter gpu = {DEVICE_GPU, RANK_BEST, 300, .step_s = 0.1};
    /* Read fifty times in a step, single intervals show 15 kW. */
    assert_near(peak_of(&gpu, 1, 0.002, 20), 300, 35);
    /* The last interval, of 10 ms, holds a whole step. */
    assert_near(peak_of(&gpu, 1, 0.999, 10), 300, 35);
}

static void courses_add_up_to_the_energy_in_bounded_room(void **state)
{
    (void)state;
    /* The node's meter lags behind the CPU's rise, and then catches up. */
    struct meter meters[] = {{DEVICE_CPU, RANK_BEST, 100, 600, 10, 20},
                             {DEVICE_NODE, RANK_BEST, 150, 650, 30, 40}};
    const double lengths_s[] = {50, 1099.511627776, 100000.25};
    for (int i = 0; i < 6; i++) {
        double length_s = lengths_s[i / 2];
        struct host_result result =
            analyse(meters, 2, 1, length_s,
                    (struct analysis_options){.detail = DETAIL_FULL, .earlier_hosts = i % 2 * 500});
        const int courses[] = {COMPONENT_CPU, COMPONENT_OTHER, COURSE_POWER};
        const double expected_j[] = {100 * length_s + 5000, 50 * length_s, 150 * length_s + 5000};
        for (int k = 0; k < 3; k++) {
            const struct course *course = &result.profile->courses[courses[k]];
            double joules = 0;
            assert_in_range(course->count, 256, i % 2 ? 512 : 1024);
            for (size_t step = 0; step < course->count; step++) {
                double left_s = length_s - course->step_s * (double)step;
                assert_true(course->values[step] >= 0);
                joules += course->values[step] * figure_clamp(left_s, 0, course->step_s);
            }
            assert_near(joules, expected_j[k], 1e-6 * expected_j[k]);
        }
        assert_null(result.profile->courses[COMPONENT_GPU].values);
        host_result_clear(&result);
    }
}

static void a_divided_card_shows_the_jobs_parts(void **state)
{
    (void)state;
    struct analysis_options options = {INT64_MIN, INT64_MAX, .cpu_rated_w = NAN,
                                       .socket_idle_w = NAN, .detail = DETAIL_FULL};
    struct host_analysis *analysis = host_analysis_create(&(struct host_info){0}, &options);
    struct sink sink = host_analysis_sink(analysis);
    struct catalog catalog = {.source = "gpu", .period_ns = NS_PER_S};
    for (uint32_t i = 0; i < 3; i++) {
        struct device *device = catalog_add_device(&catalog, i ? DEVICE_GPU_PART : DEVICE_GPU, "g");
        device->share_num = i ? i : 3;
        device->share_den = 7;
        catalog_add_channel(&catalog, METRIC_UTIL, 1);
        catalog_add_channel(&catalog, METRIC_MEM_USED, 1);
        if (!i)
            catalog_add_channel(&catalog, METRIC_POWER, 1000000);
    }
    sink.source(sink.self, 0, &catalog);
    catalog_clear(&catalog);
    const struct reading readings[] = {{99, true},  {9000, true}, {700, true}, {30, true},
                                       {500, true}, {60, true},   {200, true}};
    sink.start(sink.self, START_NS);
    for (int i = 0; i <= 10; i++)
        sink.samples(sink.self, START_NS + i * NS_PER_S, &(struct sample){0, readings}, 1);
    struct host_result result;
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    host_analysis_destroy(analysis);
    assert_int_equal(result.profile->gpu_count, 1);
    const struct course *courses = result.profile->gpus->courses;
    assert_near(courses[GPU_POWER].values[7], 300, 1e-3);
    assert_near(courses[GPU_UTIL].values[7], 50, 1e-3);
    assert_near(courses[GPU_MEMORY].values[7], 500, 1e-3);
    assert_null(courses[GPU_TEMPERATURE].values);
    host_result_clear(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peaks_add_up_only_where_they_coincide),
        cmocka_unit_test(a_meter_that_does_not_count_adds_no_peak),
        cmocka_unit_test(the_nodes_own_meter_can_have_the_peak),
        cmocka_unit_test(a_counter_that_moves_in_steps_gives_no_false_peak),
        cmocka_unit_test(courses_add_up_to_the_energy_in_bounded_room),
        cmocka_unit_test(a_divided_card_shows_the_jobs_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
