#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "stacks/demangle.h"
#include "stacks/journal.h"
#include "stacks/owner.h"
#include "stacks/search.h"
#include "unit.h"

static void symbols_become_names(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"solve.constprop.0.isra.0", "solve"},
        {"dgemm_", "dgemm_"},
        {"__ocean_MOD_advect._omp_fn.1", "ocean::advect._omp_fn.1"},
        {"ocean_mp_advect_", "ocean::advect"},
        {"_QMoceanPadvect", "ocean::advect"},
        {"_ZN4grid4stepEPFviEd.cold", "grid::step"},
        {"_ZN4grid4stepEv._omp_fn.0", "grid::step._omp_fn.0"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_Znonsense", "_Znonsense"},
    };
    char name[STACK_NAME_BYTES];
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        demangle(pairs[i][0], name, sizeof name);
        assert_string_equal(name, pairs[i][1]);
    }
    demangle("_ZNSt6vectorIiSaIiEE9push_backERKi", name, 32);
    assert_string_equal(name, "std::vector<>::push_back");
}

static void a_new_mapping_cuts_the_old_ones(void **state)
{
    (void)state;
    static struct processes processes;
    struct process *process = processes_get(&processes, 1);
    process_map(&processes, process, (struct mapping){100, 500, 1000, .path = "/a"});
    process_map(&processes, process, (struct mapping){200, 300, .path = "//anon"});
    process_map(&processes, process, (struct mapping){250, 400, .path = "/b"});
    processes_fork(&processes, 1, 2);
    process_exec(process);
    assert_null(process_mapping_at(process, 100));
    process = processes_find(&processes, 2);
    assert_string_equal(process_mapping_at(process, 199)->path, "/a");
    assert_null(process_mapping_at(process, 249)->path);
    assert_string_equal(process_mapping_at(process, 250)->path, "/b");
    assert_int_equal(process_mapping_at(process, 400)->offset, 1300);
    assert_null(process_mapping_at(process, 500));
}

static void the_search_agrees_with_counting(void **state)
{
    (void)state;
    static const struct mapping items[] = {{.end = 1}, {.end = 3}, {.end = 3}, {.end = 4},
                                           {.end = 6}, {.end = 6}, {.end = 6}, {.end = 8}};
    for (size_t count = 0; count <= sizeof items / sizeof *items; count++) {
        for (size_t address = 0, first = 0; address < 10; address++) {
            while (first < count && items[first].end <= address)
                first++;
            assert_int_equal(SEARCH_ABOVE(items, count, end, address), first);
        }
    }
}

/* No process has such a number, so these stand for ones that have ended. */
#define GONE(number) (INT_MAX - (number))

static struct process *start(struct processes *processes, pid_t parent, pid_t pid,
                             const char *program)
{
    processes_fork(processes, parent, pid);
    struct process *process = processes_find(processes, pid);
    process_exec(process);
    process_map(processes, process, (struct mapping){100, 200, .path = program});
    process_map(processes, process, (struct mapping){10, 20, .path = "/a/library"});
    return process;
}

/* It lives until the descriptor is closed. */
static pid_t start_as(uid_t owner, int *fd)
{
    int ready[2], stay[2];
    char byte;
    assert_int_equal(pipe(ready) | pipe(stay), 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(setuid(owner) | close(ready[1]) | close(stay[1]) | (int)read(stay[0], &byte, 1));
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    close(stay[0]);
    *fd = stay[1];
    return pid;
}

static void only_the_owners_processes_are_shown(void **state)
{
    (void)state;
    static struct processes all;
    char setuid_program[] = "/tmp/jobwatt-test-XXXXXX";
    int fd = mkstemp(setuid_program);
    assert_int_equal(fchmod(fd, S_ISUID | S_IRUSR) | close(fd), 0);
    all.owner = getuid() ? getuid() : 1001;
    pid_t task_pid = start_as(all.owner, &fd);

    /* The scheduler, with a helper; and a task, which ran one more program with its rights. */
    struct process *scheduler = processes_get(&all, 1);
    process_refresh(&all, scheduler, 1);
    assert_false(owner_may_see(&all, scheduler));
    assert_false(owner_may_see(&all, start(&all, 1, GONE(1), "/helper")));
    struct process *task = start(&all, 1, task_pid, "/launcher");
    assert_false(owner_may_see(&all, task));
    process_exec(task);
    process_refresh(&all, task, task_pid);
    assert_true(owner_may_see(&all, task));

    assert_true(owner_may_see(&all, start(&all, task_pid, GONE(2), "/brief")));
    assert_false(owner_may_see(&all, start(&all, task_pid, GONE(3), setuid_program)));
    assert_false(owner_may_see(&all, start(&all, GONE(3), GONE(4), "/brief")));
    /* A setuid program that we cannot see, but which still runs. */
    assert_false(owner_may_see(&all, start(&all, task_pid, 1, "/elsewhere")));

    /* One that has taken the owner's ids again still has what it read; the next program has not. */
    assert_false(owner_may_see(&all, task = start(&all, GONE(2), task_pid, setuid_program)));
    process_exec(task);
    assert_true(owner_may_see(&all, task));
    unlink(setuid_program);
    close(fd);
    waitpid(task_pid, NULL, 0);
}

/* A hundred different stacks in every tenth of a second would come to 780 MB in that day. */
static void a_long_job_writes_little_and_keeps_every_sample(void **state)
{
    (void)state;
    static struct journal journal;
    FILE *file = tmpfile();
    uint64_t samples = 0, written = 0;
    assert_int_equal(journal_open(&journal, file, 20000), 0);
    journal_begin(&journal, 1, true);
    while (journal.from_ns < 86400 * NS_PER_S) {
        int64_t due_ns = journal_due_ns(&journal);
        for (int64_t at_ns = journal.from_ns + 1; at_ns < due_ns; at_ns += journal.slice_ns) {
            for (uint32_t frame = 100000; frame < 100100; frame++, samples++)
                journal_count(&journal, at_ns, frame);
        }
        assert_true(journal_write(&journal, due_ns, 0));
    }
    assert_in_range(ftell(file), 1, 20 << 20);
    rewind(file);
    for (int c; (c = getc_unlocked(file)) != EOF;)
        written += c == ':' ? (uint64_t)(getc_unlocked(file) - '0') : 0;
    assert_int_equal(written, samples);
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_names),
        cmocka_unit_test(a_new_mapping_cuts_the_old_ones),
        cmocka_unit_test(the_search_agrees_with_counting),
        cmocka_unit_test(only_the_owners_processes_are_shown),
        cmocka_unit_test(a_long_job_writes_little_and_keeps_every_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
