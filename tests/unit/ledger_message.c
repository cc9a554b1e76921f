#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "ledger/message.h"
#include "unit.h"

#define HEAD "{\"version\":1,\"node\":\"n1\",\"epoch\":7,\"sequence\":3,\"time_ms\":900500"
#define JOB HEAD ",\"jobs\":[{\"id\":\"47\",\"start_ms\":900000"
#define QUARTER JOB ",\"quarters\":[{\"start_s\":900,\"run_ns\":5"

static const char full[] =
    HEAD ",\"books\":[{\"start_s\":900,\"run_ns\":5,\"meter_uj\":[10,null,0,7],\"basis\":\"c-im\","
         "\"jobs_uj\":[6,0,0,1],\"idle_uj\":[3,0,0,6],\"system_uj\":[1,0,0,0]}],"
         "\"jobs\":[{\"id\":\"47\",\"start_ms\":900000,\"restart\":0,\"name\":\"\\\"<é>/\","
         "\"verified\":true,\"quarters\":[{\"start_s\":900,\"run_ns\":5,"
         "\"energy_uj\":[6,null,null,1],\"basis\":\"c--m\",\"gap_ns\":[2,0,0,0],"
         "\"cpu_ns\":9007199254740991,\"wait_ns\":[null,0,4],"
         "\"gpus\":[{\"uuid\":\"GPU-1\",\"name\":\"gpu1\",\"held_ns\":5,\"energy_uj\":0,"
         "\"basis\":\"i\"}],\"steps\":[{\"id\":\"batch\",\"start_ms\":900000,\"run_ns\":0}]}],"
         "\"curves\":[{\"of\":\"util\",\"start_s\":900,\"step_s\":5,\"values\":[0,null,3]}]}],"
         "\"sensors\":[{\"name\":\"rapl\",\"state\":\"denied\"}]}";

static char *written(const struct ledger_message *message)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    assert_int_equal(ledger_write(message, out), 0);
    fclose(out);
    return text;
}

static void reads_and_writes_the_same(void **state)
{
    (void)state;
    struct ledger_message message;
    assert_int_equal(ledger_read(full, strlen(full), &message, NULL), 0);
    const struct ledger_job *job = message.jobs;
    const struct ledger_usage *usage = &job->quarters[0].usage;
    assert_string_equal(job->name, "\"<é>/");
    assert_true(job->restart == 0 && job->end_ms == LEDGER_UNKNOWN && job->verified);
    assert_true(usage->cpu_ns == LEDGER_MAX_NUMBER && usage->read_bytes == LEDGER_UNKNOWN);
    assert_true(usage->energy[COMPONENT_OTHER].basis == BASIS_MODELLED);
    assert_near(ledger_coverage(usage), (0.6 + 1) / 2, 1e-12);
    assert_true(job->curves[0].values[1] == LEDGER_UNKNOWN && job->curves[0].values[2] == 3);
    char *text = written(&message);
    assert_int_equal(strlen(text), strlen(full) + 1);
    assert_memory_equal(text, full, strlen(full));
    free(text);
    ledger_clear(&message);
}

static void names_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "ends too soon"},
        {HEAD, "ends too soon"},
        {HEAD "} x", "not JSON"},
        {"[1]", "the message must be an object"},
        {"[[[[[[[[[[[[[[[[[[[[[[", "too deep"},
        {"{\"version\":1,\"node\":\"\"}", "node is missing"},
        {HEAD ",\"cpus\":-1}", "cpus must be a whole number"},
        {HEAD ",\"cpus\":1.5}", "cpus must be a whole number"},
        {HEAD ",\"cpus\":\"1\"}", "cpus must be a whole number"},
        {HEAD ",\"cpus\":9007199254740992}", "cpus must be a whole number"},
        {HEAD ",\"jobs\":[null]}", "jobs[0] must be an object"},
        {JOB ",\"end_ms\":5}]}", "jobs[0] ends before it starts"},
        {JOB ",\"name\":\"a\\nb\"}]}", "jobs[0].name must be UTF-8"},
        {JOB ",\"name\":\"a\\u0000b\"}]}", "jobs[0].name must be UTF-8"},
        {JOB ",\"name\":\"\xff\"}]}", "jobs[0].name must be UTF-8"},
        {JOB ",\"quarters\":[{\"start_s\":901,\"run_ns\":5}]}]}", "on a quarter hour"},
        {QUARTER ",\"energy_uj\":[1,2,3]}]}]}",
         "jobs[0].quarters[0].energy_uj must be a list of 4"},
        {QUARTER ",\"energy_uj\":[1,2,3,4]}]}]}", "needs a \"basis\""},
        {QUARTER ",\"energy_uj\":[1,2,3,4],\"basis\":\"ccc-\"}]}]}", "null exactly where"},
        {HEAD ",\"books\":[{\"start_s\":0,\"run_ns\":1,\"meter_uj\":[3,0,0,0],\"basis\":\"cccc\","
              "\"jobs_uj\":[1,0,0,0],\"idle_uj\":[1,0,0,0],\"system_uj\":[0,1,0,0]}]}",
         "books[0] does not balance"},
        {HEAD ",\"curves\":[{\"of\":\"power\",\"start_s\":0,\"step_s\":0,\"values\":[]}]}", "step"},
    };
    struct ledger_message message;
    struct error err;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(ledger_read(cases[i][0], strlen(cases[i][0]), &message, &err), -EINVAL);
        if (!strstr(err.text, cases[i][1]))
            fail_msg("case %zu: %s", i, err.text);
    }
    assert_int_equal(ledger_read("{\"version\":2}", 13, &message, &err), -EPROTONOSUPPORT);
    assert_int_equal(ledger_read(full, LEDGER_MAX_BYTES + 1, &message, &err), -E2BIG);
    const char *later = HEAD ",\"new\":{\"key\":[1]}}";
    assert_int_equal(ledger_read(later, strlen(later), &message, &err), 0);
}

static void survives_damage(void **state)
{
    (void)state;
    uint64_t seed = 5;
    size_t refused = 0;
    for (int i = 0; i < 3000; i++) {
        char text[sizeof full];
        memcpy(text, full, sizeof full);
        text[next_random(&seed) % (sizeof full - 1)] = "0\"[{}],:n-"[next_random(&seed) % 10];
        struct ledger_message message;
        if (ledger_read(text, sizeof full - 1, &message, NULL) == 0)
            ledger_clear(&message);
        else
            refused++;
    }
    assert_in_range(refused, 1000, 2999);
}

static void cuts_a_large_message_and_loses_no_row(void **state)
{
    (void)state;
    enum {
        STEPS = 9000
    };
    static struct ledger_step steps[STEPS];
    for (size_t i = 0; i < STEPS; i++) {
        steps[i] = (struct ledger_step){.usage = {.run_ns = i + 1}};
        snprintf(steps[i].id, sizeof steps[i].id, "%zu", i);
    }
    struct ledger_job_quarter quarters[] = {{.steps = steps, .step_count = STEPS},
                                            {.start_s = 900}};
    struct ledger_job jobs[] = {{.id = "1", .quarters = quarters, .quarter_count = 2}, {.id = "2"}};
    struct ledger_books books = {0};
    struct ledger_message part, message = {.version = 1,
                                           .node = "n",
                                           .sequence = 9,
                                           .books = &books,
                                           .books_count = 1,
                                           .jobs = jobs,
                                           .job_count = 2};
    char *text = written(&message), *rest;
    uint64_t run_ns = 0, books_count = 0, later_quarters = 0, second_jobs = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        assert_int_equal(ledger_read(line, strlen(line), &part, NULL), 0);
        assert_int_equal(part.sequence, 9);
        books_count += part.books_count;
        for (const struct ledger_job *job = part.jobs; job && job < part.jobs + part.job_count;
             job++) {
            second_jobs += job->id[0] == '2';
            for (size_t q = 0; q < job->quarter_count; q++) {
                later_quarters += job->quarters[q].start_s == 900;
                for (size_t s = 0; s < job->quarters[q].step_count; s++)
                    run_ns += job->quarters[q].steps[s].usage.run_ns;
            }
        }
        ledger_clear(&part);
    }
    assert_int_equal(run_ns, STEPS * (STEPS + 1) / 2);
    assert_true(books_count == 1 && later_quarters == 1 && second_jobs == 1);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_and_writes_the_same),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(survives_damage),
        cmocka_unit_test(cuts_a_large_message_and_loses_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
