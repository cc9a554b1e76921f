#include "ledger/backoff.h"
#include "unit.h"

#define PUSH_NS (30 * NS_PER_S)

static void agents_that_are_turned_away_together_spread_out(void **state)
{
    (void)state;
    int per_second[5] = {0};
    for (int chance = 0; chance <= UINT16_MAX; chance++) {
        int64_t pause_ns = BACKOFF_FIRST_NS;
        int64_t wait_ns = backoff_wait_ns(&pause_ns, PUSH_NS, 5 * NS_PER_S, (uint16_t)chance);
        assert_in_range(wait_ns, 5 * NS_PER_S, 10 * NS_PER_S - 1);
        per_second[wait_ns / NS_PER_S - 5]++;
    }
    for (int i = 0; i < 5; i++)
        assert_in_range(per_second[i], 13000, 13200);
}

static void the_wait_doubles_up_to_a_push_period_or_two(void **state)
{
    (void)state;
    static const int64_t least_ms[] = {125, 250, 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000};
    int64_t pause_ns = BACKOFF_FIRST_NS;
    for (size_t i = 0; i < sizeof least_ms / sizeof *least_ms; i++)
        assert_int_equal(backoff_wait_ns(&pause_ns, PUSH_NS, 0, 0), least_ms[i] * NS_PER_MS);
    assert_in_range(backoff_wait_ns(&pause_ns, PUSH_NS, 0, UINT16_MAX), 59 * NS_PER_S, 2 * PUSH_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agents_that_are_turned_away_together_spread_out),
        cmocka_unit_test(the_wait_doubles_up_to_a_push_period_or_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
