#include "unit.h"

#include "analysis/timeline.h"

#define FIRST_BIN_NS (INT64_C(1) << TIMELINE_FIRST_SHIFT)

static void an_amount_is_spread_by_time(void **state)
{
    (void)state;
    struct timeline timeline = {0};
    timeline_add(&timeline, FIRST_BIN_NS / 2, 3 * FIRST_BIN_NS, 50);
    timeline_add(&timeline, 3 * FIRST_BIN_NS, 3 * FIRST_BIN_NS, 7);
    double sums[4] = {0};
    timeline_sum_into(&timeline, 3 * FIRST_BIN_NS, sums);
    static const double expected[] = {10, 20, 20, 7};
    for (size_t i = 0; i < 4; i++)
        assert_near(sums[i], expected[i], 1e-9);
    timeline_clear(&timeline);
}

static void the_sum_is_conserved_as_bins_widen(void **state)
{
    (void)state;
    for (uint64_t run = 1; run <= 20; run++) {
        struct timeline timeline = {0};
        uint64_t seed = run;
        double truth = 0;
        /* Steps grow with the run, which comes to months. */
        for (int64_t at_ns = 0, width_ns; at_ns < FIRST_BIN_NS << 23;) {
            int64_t step_ns = (int64_t)(next_random(&seed) % (uint64_t)(at_ns / 8 + FIRST_BIN_NS));
            double amount = (double)(next_random(&seed) % 1000000), sum = 0;
            timeline_add(&timeline, at_ns, at_ns + step_ns, amount);
            at_ns += step_ns;
            truth += amount;

            double sums[TIMELINE_MAX_BINS] = {0};
            size_t count = timeline_bins_for(at_ns, &width_ns);
            assert_in_range(count, 1, TIMELINE_MAX_BINS);
            timeline_sum_into(&timeline, at_ns, sums);
            for (size_t i = 0; i < count; i++)
                sum += sums[i];
            assert_near(sum, truth, truth * 1e-12);
        }
        assert_true(timeline.widenings > 10);
        assert_true(timeline.capacity <= TIMELINE_MAX_BINS);
        timeline_clear(&timeline);
    }
}

static void timelines_of_different_widths_line_up(void **state)
{
    (void)state;
    struct timeline steady = {0}, brief = {0};
    for (int64_t bin = 0; bin < 5000; bin++)
        timeline_add(&steady, bin * FIRST_BIN_NS, (bin + 1) * FIRST_BIN_NS, 1);
    timeline_add(&brief, 41 * FIRST_BIN_NS, 42 * FIRST_BIN_NS, 100);
    int64_t width_ns;
    assert_int_equal(timeline_bins_for(5000 * FIRST_BIN_NS, &width_ns), 1251);
    assert_int_equal(width_ns, 4 * FIRST_BIN_NS);
    double sums[1251] = {0};
    timeline_sum_into(&steady, 5000 * FIRST_BIN_NS, sums);
    timeline_sum_into(&brief, 5000 * FIRST_BIN_NS, sums);
    for (size_t i = 0; i < 1250; i++)
        assert_near(sums[i], i == 10 ? 104 : 4, 1e-9);
    timeline_clear(&steady);
    timeline_clear(&brief);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_amount_is_spread_by_time),
        cmocka_unit_test(the_sum_is_conserved_as_bins_widen),
        cmocka_unit_test(timelines_of_different_widths_line_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
