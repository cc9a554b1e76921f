#include "analysis/attribution/divide.h"
#include "analysis/attribution/meter.h"
#include "analysis/attribution/other.h"
#include "base/clock.h"
#include "unit.h"

static void shares_add_up_whatever_the_weights(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int round = 0; round < 20000; round++) {
        uint64_t held[16], used[16], shares[16] = {0}, shift = 8 + next_random(&seed) % 56;
        size_t count = next_random(&seed) % 17;
        for (size_t i = 0; i < count; i++) {
            held[i] = next_random(&seed) >> shift;
            used[i] = next_random(&seed) % 3 ? next_random(&seed) >> shift : 0;
        }
        struct pool pool = {next_random(&seed) >> next_random(&seed) % 64, next_random(&seed) >> 20,
                            next_random(&seed) >> (shift - 4), next_random(&seed) >> shift};
        struct leftover left = divide_pool(&pool, held, used, count, shares);
        unsigned __int128 sum = (unsigned __int128)left.idle_uj + left.system_uj;
        for (size_t i = 0; i < count; i++)
            sum += shares[i];
        assert_true(sum == pool.energy_uj);
    }
}

static void follows_the_rule_even_at_120_percent(void **state)
{
    (void)state;
    const uint64_t held[] = {2, 4}, used[] = {90, 30};
    uint64_t shares[2] = {0};
    struct leftover left = divide_pool(&(struct pool){2000, 800, 8, 200}, held, used, 2, shares);
    assert_true(shares[0] == 200 + 540 && shares[1] == 400 + 180);
    assert_true(left.idle_uj == 200 && left.system_uj == 480);
    shares[0] = shares[1] = 0;
    left = divide_pool(&(struct pool){2000, 800, 8, 100}, held, used, 2, shares);
    assert_true(shares[0] == 200 + 900 && shares[1] == 400 + 300);
    assert_true(left.idle_uj == 200 && left.system_uj == 0);
}

static const struct channel joules = {
    .metric = METRIC_ENERGY, .scale_num = 1000000, .scale_den = 1, .max_power_w = 2000};
static const struct channel watts = {
    .metric = METRIC_POWER, .scale_num = 1000000, .scale_den = 1, .max_power_w = 2000};

/* One reading a second; a negative one is missing. */
static struct draw play(struct meter *meter, const int *energy, const int *power, int count)
{
    struct draw sum = {0};
    meter->patience_ns = 3 * NS_PER_S;
    for (int i = 0; i < count; i++) {
        int64_t time_ns = (i + 1) * NS_PER_S;
        meter_feed(meter, time_ns,
                   (struct reading){energy ? (uint64_t)energy[i] : 0, energy && energy[i] >= 0},
                   (struct reading){power ? (uint64_t)power[i] : 0, power && power[i] >= 0});
        struct draw draw = meter_draw(meter, time_ns - (i ? NS_PER_S : 0), time_ns);
        energy_add(&sum.energy, draw.energy);
        sum.gap_ns += draw.gap_ns;
    }
    return sum;
}

static void bridges_resets_and_zeros_and_makes_up_for_silence(void **state)
{
    (void)state;
    struct draw draw = play(&(struct meter){joules}, (int[]){5000, 5100, 5200, 3, 103}, NULL, 5);
    assert_true(draw.energy.uj == 400000000 && draw.gap_ns == NS_PER_S);
    draw = play(&(struct meter){joules}, (int[]){0, 100, -1, -1, -1, -1, -1, 1000}, NULL, 8);
    assert_true(draw.energy.uj == 1000000000 && draw.gap_ns == 2 * NS_PER_S);
    draw = play(&(struct meter){.power = watts}, NULL, (int[]){400, 400, 0, 65535, 400}, 5);
    assert_true(draw.energy.uj == 1600000000 && draw.gap_ns == 2 * NS_PER_S);
    assert_int_equal(draw.energy.basis, BASIS_INTEGRATED);
    draw = play(&(struct meter){joules, watts}, (int[]){7, 7, 7, 7, 7, 7},
                (int[]){100, 100, 100, 100, 100, 100}, 6);
    assert_true(draw.energy.uj == 500000000 && draw.energy.basis == BASIS_INTEGRATED);
}

static void a_lagging_meters_deficit_is_carried(void **state)
{
    (void)state;
    struct other_finder finder = {0};
    assert_int_equal(
        other_find(&finder, &(struct other_sample){1, 300, 200, 150, true, GPUS_INCLUDED}), 0);
    assert_int_equal(
        other_find(&finder, &(struct other_sample){1, 500, 200, 150, true, GPUS_INCLUDED}), 100);
    assert_int_equal(
        other_find(&finder, &(struct other_sample){1, 300, 200, 150, true, GPUS_EXCLUDED}), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_add_up_whatever_the_weights),
        cmocka_unit_test(follows_the_rule_even_at_120_percent),
        cmocka_unit_test(bridges_resets_and_zeros_and_makes_up_for_silence),
        cmocka_unit_test(a_lagging_meters_deficit_is_carried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
