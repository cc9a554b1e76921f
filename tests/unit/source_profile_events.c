#include "unit.h"

#include <errno.h>
#include <sys/resource.h>

#include "source/profile/events.h"

static void each_interval_is_scaled_by_its_own_turns(void **unused)
{
    (void)unused;
    struct event_reading last = {0};
    assert_int_equal((long)event_gain(&last, (struct event_reading){100, 1000, 1000}), 100);
    assert_int_equal((long)event_gain(&last, (struct event_reading){600, 2000, 1250}), 2000);
    /* Time in which it had no turn counts at the rate of its next. */
    assert_int_equal((long)event_gain(&last, (struct event_reading){600, 3000, 1250}), 0);
    assert_int_equal((long)event_gain(&last, (struct event_reading){610, 4000, 1350}), 200);
}

static void a_large_node_gets_fewer_events_or_a_reason(void **unused)
{
    (void)unused;
    struct rlimit limit;
    struct error err;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 1024;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    const uint32_t all = (1U << PROF_EVENTS) - 1;
    struct event_set set = {all};
    assert_int_equal(events_make_room(&set, 512 / 18, &err), 0);
    assert_int_equal(set.kinds, all);
    assert_int_equal(events_make_room(&set, 512 / 11 + 1, &err), -EMFILE);
    assert_int_equal(events_make_room(&set, 512 / 11, &err), 0);
    assert_true(set.narrowed && set.kinds >> PROF_BRANCH_MISSES == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_interval_is_scaled_by_its_own_turns),
        cmocka_unit_test(a_large_node_gets_fewer_events_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
