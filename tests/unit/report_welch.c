#include "base/array.h"
#include "report/comparison.h"
#include "unit.h"

static struct spread sample(uint64_t count, double mean, double variance)
{
    return (struct spread){count, mean, variance * (double)(count - 1)};
}

static void the_verdict_turns_at_the_critical_value(void **state)
{
    (void)state;
    static const struct {
        uint64_t counts[2];
        double variances[2], t;
    } cases[] = {
        {{2, 2}, {1, 1}, 4.303},   {{3, 3}, {1, 1}, 2.776},   {{7, 7}, {4, 4}, 2.179},
        {{31, 31}, {1, 1}, 2.000}, {{2, 50}, {1, 0}, 12.706}, /* all the noise is on the side with
                                                                 one degree of freedom */
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const uint64_t *n = cases[i].counts;
        const double *v = cases[i].variances;
        double step = cases[i].t * sqrt(v[0] / (double)n[0] + v[1] / (double)n[1]);
        struct spread before = sample(n[0], 100, v[0]);
        assert_int_equal(change_between(before, sample(n[1], 100 + 0.999 * step, v[1])).verdict,
                         VERDICT_WITHIN_NOISE);
        assert_int_equal(change_between(before, sample(n[1], 100 - 1.001 * step, v[1])).verdict,
                         VERDICT_BEYOND_NOISE);
    }
}

static void few_or_equal_rounds(void **state)
{
    (void)state;
    struct spread steady = sample(3, 10, 0);
    assert_int_equal(change_between(steady, steady).verdict, VERDICT_WITHIN_NOISE);
    assert_int_equal(change_between(steady, sample(3, 11, 0)).verdict, VERDICT_BEYOND_NOISE);
    assert_int_equal(change_between(steady, sample(1, 99, 0)).verdict, VERDICT_NOISE_UNKNOWN);
    struct change lost = change_between(steady, (struct spread){0});
    assert_int_equal(lost.verdict, VERDICT_NONE);
    assert_false(change_exceeds(&lost, 0));
    struct change from_nothing = change_between(sample(1, 0, 0), steady);
    assert_true(change_exceeds(&from_nothing, 1e6));
    assert_false(change_exceeds(&from_nothing, NAN));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_turns_at_the_critical_value),
        cmocka_unit_test(few_or_equal_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
