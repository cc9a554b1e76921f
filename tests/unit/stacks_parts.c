#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "stacks/demangle.h"
#include "stacks/journal.h"
#include "stacks/processes.h"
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
        cmocka_unit_test(a_long_job_writes_little_and_keeps_every_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
