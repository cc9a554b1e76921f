#include "unit.h"

#include "base/clock.h"
#include "channel/delta.h"

#define RAPL_RANGE UINT64_C(262143328850)
#define JOULE UINT64_C(1000000)

static struct channel socket_counter(uint64_t range)
{
    return (struct channel){.metric = METRIC_ENERGY,
                            .scale_num = 1,
                            .scale_den = 1,
                            .range = range,
                            .max_power_w = 2000};
}

#define assert_delta(counter, channel, seconds, raw, expected, expected_amount)               \
    do {                                                                                      \
        uint64_t amount_ = 77;                                                                \
        assert_int_equal(counter_delta(counter, channel, NS_PER_S *(seconds), raw, &amount_), \
                         expected);                                                           \
        assert_int_equal(amount_, expected_amount);                                           \
    } while (0)

static void a_wrap_is_counted_to_the_microjoule(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 261439421273, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 7, 708461094, DELTA_OK, 1412368671);
}

static void a_fall_far_from_the_range_is_a_reset(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 100000 * JOULE, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 1, 0, DELTA_RESET, 0);
    assert_delta(&counter, &channel, 2, 200 * JOULE, DELTA_OK, 200 * JOULE);
}

static void a_rise_that_undoes_a_reset_is_a_jump(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 800 * JOULE, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 1, 1000 * JOULE, DELTA_OK, 200 * JOULE);
    assert_delta(&counter, &channel, 2, 0, DELTA_RESET, 0);
    assert_delta(&counter, &channel, 3, 1400 * JOULE, DELTA_JUMP, 0);
    assert_delta(&counter, &channel, 4, 1600 * JOULE, DELTA_OK, 200 * JOULE);

    /* After a true reset it may pass its old value by and by. */
    assert_delta(&counter, &channel, 5, 0, DELTA_RESET, 0);
    assert_delta(&counter, &channel, 6, 900 * JOULE, DELTA_OK, 900 * JOULE);
    assert_delta(&counter, &channel, 7, 1800 * JOULE, DELTA_OK, 900 * JOULE);
}

static void a_fall_with_no_usable_range_is_a_reset(void **state)
{
    (void)state;
    static const uint64_t ranges[] = {0, 3999999999};
    for (size_t i = 0; i < 2; i++) {
        struct channel channel = socket_counter(ranges[i]);
        struct counter counter = {0};
        assert_delta(&counter, &channel, 0, 4000000000, DELTA_FIRST, 0);
        assert_delta(&counter, &channel, 1, 10000, DELTA_RESET, 0);
        assert_delta(&counter, &channel, 2, 10007, DELTA_OK, 7);
    }
}

static void a_rise_beyond_the_device_is_a_jump(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 0, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 1, 2000 * JOULE, DELTA_OK, 2000 * JOULE);
    assert_delta(&counter, &channel, 2, 12000 * JOULE, DELTA_JUMP, 0);
    assert_delta(&counter, &channel, 3, 12100 * JOULE, DELTA_OK, 100 * JOULE);
}

static void a_counter_that_updates_seldom_does_not_jump(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 5, DELTA_FIRST, 0);
    for (int second = 1; second < 20; second++)
        assert_delta(&counter, &channel, second, 5, DELTA_OK, 0);
    assert_delta(&counter, &channel, 20, 5 + 10000 * JOULE, DELTA_OK, 10000 * JOULE);
}

static void an_amount_that_overflows_is_a_jump(void **state)
{
    (void)state;
    for (uint64_t divisor = 1; divisor <= 3; divisor += 2) {
        struct channel channel = {
            .metric = METRIC_READ_BYTES, .scale_num = 512, .scale_den = divisor};
        struct counter counter = {0};
        assert_delta(&counter, &channel, 0, 0, DELTA_FIRST, 0);
        assert_delta(&counter, &channel, 1, UINT64_C(1) << 63, DELTA_JUMP, 0);
    }
}

static void a_silence_that_could_hide_a_wrap_is_ambiguous(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 0, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 1, 200 * JOULE, DELTA_OK, 200 * JOULE);
    /* Even 2 kW cannot go round in 100 s. */
    assert_delta(&counter, &channel, 101, 20200 * JOULE, DELTA_OK, 20000 * JOULE);
    assert_delta(&counter, &channel, 3101, 620200 * JOULE % RAPL_RANGE, DELTA_AMBIGUOUS, 0);
}

static void a_short_range_hides_a_wrap_in_seconds(void **state)
{
    (void)state;
    const uint64_t range = UINT64_C(1) << 32;
    struct channel channel = socket_counter(range);
    struct counter counter = {0};
    assert_delta(&counter, &channel, 0, 0, DELTA_FIRST, 0);
    assert_delta(&counter, &channel, 1, 500 * JOULE, DELTA_OK, 500 * JOULE);
    assert_delta(&counter, &channel, 11, 5500 * JOULE % range, DELTA_AMBIGUOUS, 0);
}

static void scaling_loses_no_fraction(void **state)
{
    (void)state;
    /* RAPL's usual unit, 2^-14 J, is no whole number of microjoules. */
    struct channel channel = socket_counter(UINT64_C(1) << 32);
    channel.scale_num = JOULE;
    channel.scale_den = 1 << 14;
    struct counter counter = {0};
    uint64_t seed = 1, raw = 0, sum = 0, amount;
    assert_delta(&counter, &channel, 0, 0, DELTA_FIRST, 0);
    for (int second = 1; second <= 10000; second++) {
        raw += next_random(&seed) % (400 << 14);
        assert_int_equal(
            counter_delta(&counter, &channel, second * NS_PER_S, raw % channel.range, &amount),
            DELTA_OK);
        sum += amount;
        assert_int_equal(sum, raw * JOULE >> 14);
    }
    assert_true(raw > 2 * channel.range);
}

static void counters_are_read_before_they_can_go_round(void **state)
{
    (void)state;
    struct channel channel = socket_counter(RAPL_RANGE);
    assert_int_equal(channel_longest_period_ns(&channel), 30 * NS_PER_S);
    channel.range = 4000 * JOULE;
    assert_in_range(channel_longest_period_ns(&channel), NS_PER_S, 2 * NS_PER_S - 1);
    channel.metric = METRIC_TEMPERATURE;
    assert_int_equal(channel_longest_period_ns(&channel), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrap_is_counted_to_the_microjoule),
        cmocka_unit_test(a_fall_far_from_the_range_is_a_reset),
        cmocka_unit_test(a_rise_that_undoes_a_reset_is_a_jump),
        cmocka_unit_test(a_fall_with_no_usable_range_is_a_reset),
        cmocka_unit_test(a_rise_beyond_the_device_is_a_jump),
        cmocka_unit_test(a_counter_that_updates_seldom_does_not_jump),
        cmocka_unit_test(an_amount_that_overflows_is_a_jump),
        cmocka_unit_test(a_silence_that_could_hide_a_wrap_is_ambiguous),
        cmocka_unit_test(a_short_range_hides_a_wrap_in_seconds),
        cmocka_unit_test(scaling_loses_no_fraction),
        cmocka_unit_test(counters_are_read_before_they_can_go_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
