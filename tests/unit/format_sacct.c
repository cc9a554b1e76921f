#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/sacct/sacct.h"

#define GIB (INT64_C(1) << 30)

static struct found {
    struct sacct_job jobs[16];
    size_t count, problems;
    uint32_t problem_line;
    char problem[512];
} found;

static int keep_job(void *self, const struct sacct_job *job, struct error *err)
{
    (void)self, (void)err;
    found.jobs[found.count++ % ARRAY_LENGTH(found.jobs)] = *job;
    return 0;
}

static void keep_problem(void *self, uint32_t line, const char *text)
{
    (void)self;
    found.problems++;
    found.problem_line = line;
    snprintf(found.problem, sizeof found.problem, "%s", text);
}

static int try_read(const char *text, const char *columns)
{
    found.count = found.problems = 0;
    return sacct_read(text, &(struct sacct_options){columns},
                      &(struct sacct_visitor){keep_job, keep_problem}, NULL);
}

#define READ(text, columns, jobs, bad)                \
    do {                                              \
        assert_int_equal(try_read(text, columns), 0); \
        assert_int_equal(found.count, jobs);          \
        assert_int_equal(found.problems, bad);        \
    } while (0)

static const struct sacct_job *const first = found.jobs, *const second = found.jobs + 1;

static void times_are_local_unless_they_say(void **state)
{
    (void)state;
    READ("JobID|Start\n1|2025-11-02T10:00:00\n2|2025-11-02T10:00:00Z\n3|1762074000\n", NULL, 3, 0);
    assert_int_equal(first->use.start_s, 1762074000);
    assert_int_equal(second->use.start_s, 1762077600);
    assert_int_equal(found.jobs[2].use.start_s, 1762074000);
}

static void the_elapsed_time_settles_the_repeated_hour(void **state)
{
    (void)state;
    /* Paris went from 03:00 back to 02:00 at 1761440400. */
    READ("JobID|Start|End|Elapsed\n"
         "1|2025-10-26T02:50:00|2025-10-26T02:10:00|00:20:00\n"
         "2|2025-10-26T02:30:00|2025-10-26T04:00:00|01:30:00\n"
         "3|2025-03-30T02:30:00|2025-03-30T04:00:00|01:30:00\n",
         NULL, 2, 1);
    assert_int_equal(first->use.start_s, 1761440400 - 600);
    assert_int_equal(first->use.end_s, 1761440400 + 600);
    assert_int_equal(second->use.start_s, 1761440400 + 1800);
}

static void energy_is_not_summed_and_watts_are_not_energy(void **state)
{
    (void)state;
    READ("JobID|ElapsedRaw|ConsumedEnergyRaw|TRESUsageOutTot\n"
         "7|128|101630|\n7.batch|128|101630|energy=794\n7.0|128|101630|energy=794\n"
         "8|128||\n8.batch|128||energy=794\n",
         NULL, 2, 0);
    assert_int_equal(first->use.energy_j, 101630);
    assert_int_equal(second->use.energy_j, SACCT_UNKNOWN);
}

static void energy_comes_from_the_step_that_spans_the_job(void **state)
{
    (void)state;
#define T "|17620740"
    static const struct {
        const char *rows;
        int64_t joules;
        bool in_doubt;
    } cases[] = {
        {"1|2|" T "00" T "20\n1.batch|1|300" T "00" T "20\n1.extern|2|620" T "00" T "20\n", 620},
        {"1|1|3019" T "00" T "20\n1.batch|1|2436" T "00" T "20\n1.0|1|1519" T "00" T "15\n"
         "1.1|1|1500" T "05" T "20\n",
         2436},
        {"1|2|3019" T "00" T "20\n1.batch|1|1200" T "00" T "20\n1.0|2|1519" T "00" T "15\n"
         "1.1|2|1500" T "05" T "20\n",
         3019, true},
        {"1|2|" T "00" T "20\n1.batch|1|1200" T "00" T "20\n1.0|2|900" T "00" T "10\n"
         "1.1|2|1100" T "10" T "20\n",
         2000},
        {"1|2|" T "00" T "20\n1.batch|1|1200" T "00" T "20\n", 1200, true},
        {"1|1|0" T "00" T "20\n", SACCT_UNKNOWN},
        {"1|1|18446744073709551614" T "00" T "20\n", SACCT_UNKNOWN},
        {"1|1|8.89K" T "00" T "20\n", 8890},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        READ(cases[i].rows, "JobID,NNodes,ConsumedEnergyRaw,Start,End", 1, 0);
        assert_int_equal(first->use.energy_j, cases[i].joules);
        assert_int_equal(first->energy_in_doubt, cases[i].in_doubt);
    }
    READ("1|1|262143328850" T "00" T "20\n", "JobID,NNodes,ConsumedEnergyRaw,Start,End", 1, 1);
    assert_int_equal(first->use.energy_j, SACCT_UNKNOWN);
}

static void texts_keep_delimiters_and_line_ends(void **state)
{
    (void)state;
    READ("JobID|JobName|User|State|Constraints|WorkDir|NCPUS\n"
         "1|a|b||c|ann|FAILED|skl|rome|/home/x|y|4\n"
         "2|one\n\ntwo|\n3|bob|COMPLETED||/tmp|8\n"
         "4|JobID|cy|CANCELLED by 12||/tmp|2\n",
         NULL, 3, 0);
    assert_string_equal(first->name, "a|b||c");
    assert_string_equal(first->user, "ann");
    assert_string_equal(first->folder, "/home/x|y");
    assert_string_equal(second->name, "one??two|?3");
    assert_int_equal(second->use.cpus, 8);
    assert_int_equal(found.jobs[2].line, 7);
    assert_string_equal(found.jobs[2].state, "CANCELLED");
}

static void a_job_never_goes_to_a_guessed_user(void **state)
{
    (void)state;
    READ("JobID|JobName|User|Comment|NCPUS\n1|a|bob|ann|c|4\n2|a|ann|c|4\n", NULL, 1, 1);
    assert_non_null(strstr(found.problem, "unclear"));
}

static void any_delimiter_reads_alike(void **state)
{
    (void)state;
    static const char *const delimiters[] = {"|", "\037", "\t", ";", ",", "^|^", " | "};
    for (size_t i = 0; i < 4 * ARRAY_LENGTH(delimiters); i++) {
        const char *d = delimiters[i / 4], *last = i & 1 ? d : "";
        char text[512];
        int header =
            snprintf(text, sizeof text, "JobID%sAllocTRES%sUser%sJobName%s\n", d, d, d, last);
        snprintf(text + header, sizeof text - (size_t)header,
                 "5%scpu=2,mem=1G,node=1%sann%sx y%s\n", d, d, d, last);
        if (i & 2 && d[0] == ' ')
            continue;
        READ(i & 2 ? text + header : text, i & 2 ? "jobid%20,AllocTRES,user,JobName" : NULL, 1, 0);
        assert_string_equal(first->name, "x y");
        assert_string_equal(first->user, "ann");
        assert_int_equal(first->use.mem_bytes, GIB);
    }
    READ("\"JobID\",\"JobName\",\"NCPUS\"\n\"5\",\"a,\"\"b\"\"\",\"3\"\n", NULL, 1, 0);
    assert_string_equal(first->name, "a,\"b\"");
}

static void odd_values_are_read(void **state)
{
    (void)state;
    READ("JobID|State|ReqMem|NCPUS|NNodes|Start|End|Elapsed|AllocTRES\n"
         "1|COMPLETED|0n|8|1|1762074000|1762074100||\n"
         "2|CANCELLED|2Gc|4|2|None|1762074100|00:00:00|\n"
         "3|RUNNING|3Gn|1K|2|1762074000|Unknown|1-02:03:04|\n"
         "4|FAILED|0?|4|1|1762074000|1762074100|01:40|mem=62.50G,gres/gpu:a=1,gres/gpu:b=2\n"
         "5|FAILED||4|1|1762074000|1762074100|INVALID|gres/gpu:a=2,gres/gpu=2,gres/gpumem=9G\n",
         NULL, 5, 0);
    assert_int_equal(first->use.mem_bytes, SACCT_UNKNOWN);
    assert_int_equal(first->use.elapsed_s, 100);
    assert_int_equal(second->use.start_s, SACCT_UNKNOWN);
    assert_int_equal(second->use.mem_bytes, 8 * GIB);
    assert_int_equal(found.jobs[2].use.mem_bytes, 6 * GIB);
    assert_int_equal(found.jobs[2].use.cpus, 1024);
    assert_int_equal(found.jobs[2].use.elapsed_s, 93784);
    assert_int_equal(found.jobs[3].use.mem_bytes, 125 * GIB / 2);
    assert_int_equal(found.jobs[3].use.gpus, 3);
    assert_int_equal(found.jobs[4].use.gpus, 2);
}

static void a_bad_row_costs_no_other(void **state)
{
    (void)state;
    static const char *const bad[] = {
        "2|cut",
        "2|x|1762074000|1.024",
        "2|x|2025-13-45T00:00:00|1",
        "2|x|1762074000|-4",
        "two|x|1762074000|1",
        "sacct: error: something",
        "9.batch|batch|1762074000|1",
        "2|x|1762074000",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "JobID|JobName|Start|NCPUS\n1|a|1762074000|1\n%s\n3|c|1762074000|1\n", bad[i]);
        READ(text, NULL, 2, 1);
        assert_int_equal(found.problem_line, 3);
        assert_string_equal(first->name, "a");
        assert_string_equal(second->name, "c");
    }
}

static void steps_of_a_lost_attempt_do_not_join_the_one_before(void **state)
{
    (void)state;
    READ("1|1762074000|1762074100|500\n1|bad|1762075100|900\n1.extern|1762075000|1762075100|900\n",
         "JobID,Start,End,ConsumedEnergyRaw", 1, 2);
    assert_int_equal(first->use.energy_j, 500);
}

static void peaks_are_those_of_one_node_and_one_gpu(void **state)
{
    (void)state;
    READ("1|cpu=8,gres/gpu=4,node=2|||\n"
         "1.0|gres/gpu=4,node=2|4|gres/gpumem=30G,mem=3G|gres/gpumem=100G,mem=10G,fs/disk=7\n"
         "1.1|gres/gpu=1,node=1|2|gres/gpumem=20G,mem=1G|gres/gpumem=35G,mem=2G,fs/disk=5\n"
         "2|gres/gpu=4,node=1|||\n2.0|gres/gpu=4,node=1|1|gres/gpumem=120G|gres/gpumem=120G\n",
         "JobID,AllocTRES,NTasks,TRESUsageInMax,TRESUsageInTot", 2, 0);
    assert_int_equal(first->use.mem_peak_bytes, 5 * GIB);
    assert_int_equal(first->use.gpu_mem_peak_bytes, 35 * GIB);
    assert_int_equal(first->use.read_bytes, 12);
    assert_int_equal(second->use.gpu_mem_peak_bytes, SACCT_UNKNOWN);
}

#define SET(number) "{\"set\": true, \"infinite\": false, \"number\": " #number "}"
#define UNSET "{\"set\": false, \"infinite\": false, \"number\": 0}"

static const char later_json[] =
    "{\"meta\": {\"jobs\": 1}, \"jobs\": [\n"
    "{\"job_id\": 13, \"name\": \"x|\\ny\", \"association\": {\"user\": \"ann\"}, \"restart_cnt\": "
    "2,"
    " \"array\": {\"job_id\": 0, \"task_id\": " UNSET "},"
    " \"het\": {\"job_id\": 12, \"job_offset\": " SET(
        1) "}, \"state\": {\"current\": [\"FAILED\"]},"
           " \"exit_code\": {\"return_code\": " UNSET ", \"signal\": {\"id\": " SET(
               9) "}},"
                  " \"time\": {\"start\": 1762074000, \"end\": 1762074100, \"elapsed\": 100},"
                  " \"tres\": {\"allocated\": [{\"type\": \"mem\", \"name\": \"\", \"count\": "
                  "64000},"
                  "  {\"type\": \"energy\", \"name\": \"\", \"count\": -2}]},"
                  " \"steps\": [{\"step\": {\"id\": \"13.extern\"}, \"state\": [\"COMPLETED\"],"
                  "  \"time\": {\"start\": " SET(
                      1762074000) ", \"total\": {\"seconds\": 61, \"microseconds\": 5000}},"
                                  "  \"statistics\": {\"energy\": {\"consumed\": " SET(
                                      4200) "}},"
                                            "  \"tres\": {\"consumed\": {\"total\": [{\"type\": "
                                            "\"energy\", \"count\": 42}]}}}]},\n"
                                            "{\"job_id\": \"x\"},\n{\"job_id\": 14}], \"errors\": "
                                            "[]}";

static void json_of_later_versions(void **state)
{
    (void)state;
    READ(later_json, NULL, 2, 1);
    assert_int_equal(found.problem_line, 3);
    assert_string_equal(first->id, "13");
    assert_string_equal(first->alias, "12+1");
    assert_string_equal(first->user, "ann");
    assert_string_equal(first->state, "FAILED");
    assert_string_equal(first->exit_code, "0:9");
    assert_int_equal(first->restart, 2);
    assert_int_equal(first->use.mem_bytes, 125 * GIB / 2);
    assert_int_equal(first->use.energy_j, 4200);
    assert_int_equal(first->use.cpu_ms, 61005);

    char *cut = strndup(later_json, sizeof later_json - 24);
    READ(cut, NULL, 1, 2);
    free(cut);
}

static void other_text_is_refused(void **state)
{
    (void)state;
    assert_int_equal(try_read("", NULL), -EBADMSG);
    assert_int_equal(try_read("1|a\n", NULL), -EBADMSG);
    assert_int_equal(try_read("{\"nodes\": []}", NULL), -EBADMSG);
    assert_int_equal(try_read("1|a\n", "User,State"), -EINVAL);
}

/* The sanitizers are the other half of this test. */
static void damage_to_one_row_spares_the_rest(void **state)
{
    (void)state;
    static const char marks[] = "|\n\"., _+[:=-09K";
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        char row[] = "2_1|a b|FAILED|2025-11-02T10:00:00|1-00:00:01|cpu=2,gres/gpu:a=1|/x|8.1K";
        char text[512], json[sizeof later_json];
        memcpy(json, later_json, sizeof json);
        for (int i = 0; i < 3; i++) {
            char mark = marks[next_random(&seed) % (sizeof marks - 1)];
            row[next_random(&seed) % (sizeof row - 1)] = mark;
            json[next_random(&seed) % (sizeof json - 1)] = mark;
        }
        try_read(json, NULL);
        snprintf(text, sizeof text,
                 "JobID|JobName|State|Start|Elapsed|AllocTRES|WorkDir|MaxRSS\n%s\n"
                 "3|last|FAILED|1762074000|00:01||/y|1K\n",
                 row);
        assert_int_equal(try_read(text, NULL), 0);
        assert_true(found.count > 0 && found.count + found.problems > 1);
        assert_string_equal(found.jobs[found.count - 1].name, "last");
    }
}

int main(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_local_unless_they_say),
        cmocka_unit_test(the_elapsed_time_settles_the_repeated_hour),
        cmocka_unit_test(energy_is_not_summed_and_watts_are_not_energy),
        cmocka_unit_test(energy_comes_from_the_step_that_spans_the_job),
        cmocka_unit_test(texts_keep_delimiters_and_line_ends),
        cmocka_unit_test(a_job_never_goes_to_a_guessed_user),
        cmocka_unit_test(any_delimiter_reads_alike),
        cmocka_unit_test(odd_values_are_read),
        cmocka_unit_test(a_bad_row_costs_no_other),
        cmocka_unit_test(steps_of_a_lost_attempt_do_not_join_the_one_before),
        cmocka_unit_test(peaks_are_those_of_one_node_and_one_gpu),
        cmocka_unit_test(json_of_later_versions),
        cmocka_unit_test(other_text_is_refused),
        cmocka_unit_test(damage_to_one_row_spares_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
