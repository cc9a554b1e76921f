#include "unit.h"

#include "base/config.h"
#include "channel/profiler.h"

#define GPU (1U << PROFILER_GPU)
#define CPU (1U << PROFILER_CPU)
#define STACKS (1U << PROFILER_STACKS)
#define IO (1U << PROFILER_IO)

enum {
    FORBID,
    FORCE,
    VARIABLES
};

static const struct option_spec specs[] = {
    {"profile_forbid", .is_policy = true},
    {"profile_force", .is_policy = true},
    {"profile_variables", .is_policy = true},
};

struct said {
    size_t key;
    const char *text;
    enum origin origin;
};

static int read_policy(const struct said *said, struct profiler_policy *policy)
{
    struct config config;
    struct error err;
    assert_int_equal(config_init(&config, specs, VARIABLES + 1, &err), 0);
    for (; said->text; said++)
        assert_int_equal(config_set(&config, said->key, said->text, said->origin, "here", &err), 0);
    int rc = profiler_policy_read(&config, FORBID, policy, &err);
    config_clear(&config);
    return rc;
}

static void a_user_cannot_undo_what_the_site_says(void **unused)
{
    (void)unused;
    struct profiler_policy policy;
    /* Flags are read before the files, and variables after them. */
    read_policy((struct said[]){{FORBID, "none", ORIGIN_FLAG},
                                {FORBID, "stacks, CPU", ORIGIN_SYSTEM_FILE},
                                {FORBID, "none", ORIGIN_USER_FILE},
                                {FORCE, "all", ORIGIN_VARIABLE},
                                {0}},
                &policy);
    assert_int_equal(profiler_choose(&policy, PROFILER_ALL), GPU | IO);
    read_policy(
        (struct said[]){{FORCE, "io", ORIGIN_SYSTEM_FILE}, {FORBID, "all", ORIGIN_VARIABLE}, {0}},
        &policy);
    assert_int_equal(profiler_choose(&policy, GPU), IO);
    read_policy((struct said[]){{FORCE, "all", ORIGIN_SYSTEM_FILE},
                                {FORBID, "gpu", ORIGIN_SYSTEM_FILE},
                                {0}},
                &policy);
    assert_int_equal(profiler_choose(&policy, 0), CPU | STACKS | IO);
}

static void other_variables_ask_unless_they_say_no(void **unused)
{
    (void)unused;
    struct profiler_policy policy;
    assert_int_equal(
        read_policy((struct said[]){{VARIABLES, "PERF=cpu,io, PROF=stacks"}, {0}}, &policy), 0);
    assert_int_equal(profiler_asked_by(&policy, "PERF=1"), CPU | IO);
    assert_int_equal(profiler_asked_by(&policy, "PROF="), STACKS);
    assert_int_equal(profiler_asked_by(&policy, "PERF=False"), 0);
    assert_int_equal(profiler_asked_by(&policy, "PERFECT=1"), 0);
    assert_int_equal(profiler_asked_by(&policy, "JOBWATT_PROFILE=later gpu"), GPU);
    assert_int_equal(profiler_asked_by(&policy, "JOBWATT_PROFILE_FORCE=all"), 0);
    assert_true(read_policy((struct said[]){{VARIABLES, "PERF"}, {0}}, &policy) < 0);
    assert_true(read_policy((struct said[]){{FORBID, "stack"}, {0}}, &policy) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_user_cannot_undo_what_the_site_says),
        cmocka_unit_test(other_variables_ask_unless_they_say_no),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
