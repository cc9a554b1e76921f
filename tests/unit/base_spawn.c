#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/spawn.h"
#include "unit.h"

static int run(const char *script, struct spawn spawn)
{
    pid_t pid;
    int status;
    spawn.argv = (const char *[]){"sh", "-c", script, NULL};
    assert_int_equal(spawn_program(&spawn, &pid), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

/* As in a program that was started without standard input, and then made a pipe. */
static void a_stream_may_have_a_standard_number(void **state)
{
    (void)state;
    int ends[2];
    char text[8] = "";
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    dup2(ends[1], STDIN_FILENO);
    close(ends[1]);
    run("echo hi", (struct spawn){.streams = {SPAWN_NO_STREAM, STDIN_FILENO, SPAWN_NO_STREAM}});
    assert_non_null(freopen("/dev/null", "r", stdin));
    assert_int_equal(read(ends[0], text, sizeof text - 1), 3);
    assert_string_equal(text, "hi\n");
    assert_int_equal(read(ends[0], text, 1), 0); /* no copy is left open */
    close(ends[0]);
}

static void one_set_apart_has_no_other_descriptor(void **state)
{
    (void)state;
    struct spawn spawn = {.streams = {SPAWN_NO_STREAM, SPAWN_NO_STREAM, SPAWN_NO_STREAM}};
    dup2(STDERR_FILENO, 77);
    assert_int_equal(run("test -e /proc/self/fd/77", spawn), 0);
    spawn.apart = true;
    assert_int_not_equal(run("test -e /proc/self/fd/77", spawn), 0);
    close(77);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_may_have_a_standard_number),
        cmocka_unit_test(one_set_apart_has_no_other_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
