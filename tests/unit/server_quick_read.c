/* The quick reader may give up on anything, but what it takes must be what the ledger's reader
 * takes. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "server/api/quick_read.h"
#include "unit.h"

static const char usual[] =
    "{\"version\":1,\"cluster\":\"alpha\",\"node\":\"n1\",\"epoch\":1766649000000,\"sequence\":42,"
    "\"time_ms\":1766649630000,\"cpus\":32,\"mem\":9007199254740991,\"gpus\":null,"
    "\"books\":[{\"start_s\":1766649600,\"run_ns\":30,\"meter_uj\":[66,7,10,null],\"basis\":\"cim-"
    "\","
    "\"jobs_uj\":[43,3,9,0],\"idle_uj\":[21,4,1,null],\"system_uj\":[2,0,0,0],"
    "\"nics\":[{\"name\":\"cxi0\",\"tx\":1024},{\"name\":\"cxi1\",\"rx\":0}]}],"
    "\"jobs\":[{\"id\":\"4711\",\"start_ms\":1766649600000,\"restart\":0,\"user\":\"u1001\","
    "\"name\":\"é\","
    "\"verified\":true,\"partial\":false,\"quarters\":[{\"start_s\":1766649600,\"run_ns\":30,"
    "\"basis\":\"ccc-\",\"energy_uj\":[43,3,9,null],\"wait_ns\":[1,null,3],\"gap_ns\":[0,0,5,0],"
    "\"gpus\":[{\"uuid\":\"GPU-1\",\"name\":\"gpu0\",\"held_ns\":30,\"energy_uj\":9,\"basis\":"
    "\"c\"}],"
    "\"steps\":[{\"id\":\"batch\",\"start_ms\":1766649600000,\"run_ns\":30}]}],"
    "\"curves\":[{\"of\":\"util\",\"start_s\":1766649600,\"step_s\":15,\"values\":[3,null,0]}]},"
    "{\"id\":\"2\",\"start_ms\":5,\"end_ms\":6,\"quarters\":[]}],"
    "\"sensors\":[{\"name\":\"ipmi\",\"state\":\"denied\",\"reason\":\"no access\"}]}";

/* Returns whether the quick reader took it. */
static bool agree_on(const char *text)
{
    struct ledger_message quick, slow;
    if (!quick_read(text, strlen(text), &quick))
        return false;
    struct error err;
    if (ledger_read(text, strlen(text), &slow, &err) < 0)
        fail_msg("%s in %s", err.text, text);
    char *ours = schema_write_text(&ledger_message_schema, &quick);
    char *theirs = schema_write_text(&ledger_message_schema, &slow);
    assert_string_equal(ours, theirs);
    free(ours);
    free(theirs);
    ledger_clear(&quick);
    ledger_clear(&slow);
    return true;
}

static void a_usual_message_is_read_alike(void **state)
{
    (void)state;
#ifndef JOBWATT_YAJL
    skip();
#endif
    assert_true(agree_on(usual));
    static const char *const others[] = {"", "null", "[]", "1", "\"a\"", "{}", "{\"version\":1"};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        assert_false(agree_on(others[i]));
}

/* Each byte, and each key, value and member, is in turn replaced by each of these. */
static void so_is_each_change_to_it_that_is_taken(void **state)
{
    (void)state;
#ifndef JOBWATT_YAJL
    skip();
#endif
    static const char *const news[] = {"",
                                       "0",
                                       "9",
                                       "-1",
                                       "1.0",
                                       "1e2",
                                       "null",
                                       "true",
                                       "[]",
                                       "[9]",
                                       "[1,2,3,4]",
                                       "{}",
                                       "[{}]",
                                       "\"\"",
                                       "\"c\"",
                                       "\"cccc\"",
                                       "\"-\"",
                                       "\"basis\"",
                                       "\"name\"",
                                       "\"new\"",
                                       "\"run_ns\":1",
                                       ",",
                                       " ",
                                       "\v",
                                       "\x7f",
                                       "\xc3",
                                       "\xed\xa0\x80",
                                       "\"\\ud800\"",
                                       "18446744073709551617",
                                       "\"gpus\":[{}]",
                                       "\"0123456789012345678901234\""};
    static const char *const ends[] = {"", ":,]}", ",]}"};
    size_t taken = 0, tried = 0;
    for (size_t at = 0; at < sizeof usual; at++) {
        bool starts_token = at && strchr(":,[{", usual[at - 1]);
        for (size_t kind = 0; kind < (starts_token ? ARRAY_LENGTH(ends) : 1); kind++) {
            size_t end = at + (kind ? strcspn(usual + at, ends[kind]) : usual[at] != '\0');
            for (size_t i = 0; i < ARRAY_LENGTH(news); i++, tried++) {
                char text[sizeof usual + 64];
                snprintf(text, sizeof text, "%.*s%s%s", (int)at, usual, news[i], usual + end);
                taken += agree_on(text);
            }
        }
    }
    assert_in_range(taken, 1000, tried / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_usual_message_is_read_alike),
        cmocka_unit_test(so_is_each_change_to_it_that_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
