#include "unit.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cli/child.h"

static int status_of_hung_finish(struct child_end end)
{
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        child_block_signals(NULL);
        child_limit_finish(&end, 10 * NS_PER_MS);
        sleep(60);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

static void a_finish_that_hangs_ends_as_the_command_did(void **state)
{
    (void)state;
    int status = status_of_hung_finish((struct child_end){.exit_status = 7});
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    status = status_of_hung_finish((struct child_end){.signal = SIGTERM});
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finish_that_hangs_ends_as_the_command_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
