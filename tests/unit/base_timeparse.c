#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/timeparse.h"

/* Paris, spelled so that no zone files are needed. */
#define PARIS "CET-1CEST,M3.5.0,M10.5.0/3"

static int64_t parsed(const char *text)
{
    int64_t unix_ns = 0;
    struct error err;
    if (time_parse(text, &unix_ns, &err) < 0)
        fail_msg("%s", err.text);
    return unix_ns;
}

static void assert_refused(const char *text, const char *cause)
{
    int64_t unix_ns;
    struct error err;
    if (time_parse(text, &unix_ns, &err) != -EINVAL || !strstr(err.text, cause))
        fail_msg("'%s' was not refused with '%s'", text, cause);
}

static void every_spelling_gives_the_same_moment(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "2025-11-02T10:00:00",
        "2025-11-02 10:00",
        " 2025/11/02 10:00:00.000 ",
        "2025-11-02t09:00:00z",
        "2025-11-02T04:00:00-05:00",
        "2025-11-02T14:30:00+0530",
        "2025-11-02 11:00:00 UTC+2",
        "2025-11-02 10:00:00 +0100 CET",
        "20251102T090000Z",
        "2025-11-02_10-00-00",
        "2.11.2025 10:00",
        "02-Nov-25 10:00:00 AM",
        "November 2nd, 2025 9:00 am GMT",
        "Sun, 02 Nov 2025 09:00:00 GMT",
        "Sun Nov  2 10:00:00 CET 2025",
        "1762074000",
    };
    setenv("TZ", PARIS, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        assert_int_equal(parsed(spellings[i]), 1762074000 * NS_PER_S);
}

static void nanoseconds_are_exact(void **state)
{
    (void)state;
    assert_int_equal(parsed("1650478374.939964001"), INT64_C(1650478374939964001));
    assert_int_equal(parsed("2022-04-20T18:12:54,939964001999Z"), INT64_C(1650478374939964001));
    assert_int_equal(parsed("0.5"), NS_PER_S / 2);
}

static void what_is_no_time_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "soon",
                                        "2025-02-29",
                                        "2100-02-29",
                                        "2025-04-31",
                                        "2025-13-01",
                                        "2025-11-02T24:00:01",
                                        "2025-11-02T10:60",
                                        "2025-11-02T10:00:0",
                                        "2025-11-02T10:00+25:00",
                                        "2025-11-02 13:00 PM",
                                        "2025-11-02 10:00 CST",
                                        "9999-01-01",
                                        "01/02/2024",
                                        "10:00:00",
                                        "1e9",
                                        "12.5.1"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_refused(texts[i], "not a time");
    assert_refused("1762074000000", "too large");
}

static void clock_changes_are_not_guessed(void **state)
{
    (void)state;
    setenv("TZ", PARIS, 1);
    assert_refused("2025-03-30T02:30:00", "skipped");
    assert_refused("2025-10-26T02:30:00", "twice");
    assert_int_equal(parsed("2025-03-30T03:00:00") - parsed("2025-03-30T01:59:59"), NS_PER_S);
    assert_int_equal(parsed("2025-10-26T03:00") - parsed("2025-10-26T01:00"), 3 * 3600 * NS_PER_S);
}

static void agrees_with_libc_on_random_moments(void **state)
{
    (void)state;
    setenv("TZ", PARIS, 1);
    tzset();
    uint64_t seed = 7;
    struct zone_cache cache = {0};
    for (time_t moment = 0; moment < 7000000000; moment += (time_t)(next_random(&seed) % 90000)) {
        struct tm local;
        char text[64];
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S%z", localtime_r(&moment, &local));
        assert_int_equal(parsed(text), moment * NS_PER_S);
        int64_t found_ns[2];
        int count = time_from_local(&cache, (moment + local.tm_gmtoff) * NS_PER_S, found_ns);
        assert_in_range(count, 1, 2);
        assert_int_equal(found_ns[local.tm_isdst ? 0 : count - 1], moment * NS_PER_S);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_moment),
        cmocka_unit_test(nanoseconds_are_exact),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(clock_changes_are_not_guessed),
        cmocka_unit_test(agrees_with_libc_on_random_moments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
