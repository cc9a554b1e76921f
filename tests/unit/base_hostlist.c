#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "unit.h"

static void lists_expand(void **state)
{
    (void)state;
    static const char *const expected[] = {"n08", "n09", "n10", "n7", "m", "r1c3.x", "r2c3.x"};
    struct text_list names;
    assert_int_equal(hostlist_expand("n[08-10,7],m,r[1-2]c[3].x", &names), 0);
    assert_int_equal(names.count, ARRAY_LENGTH(expected));
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
        assert_string_equal(names.items[i], expected[i]);
    text_list_clear(&names);
}

static void malformed_lists_give_nothing(void **state)
{
    (void)state;
    static const char *const lists[] = {"n[1-", "n[]",   "n[2-1]",  "n1]",
                                        "n[a]", "n[1,]", "n[1[2]]", "n[0-18446744073709551615]"};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        struct text_list names;
        assert_int_equal(hostlist_expand(lists[i], &names), -EINVAL);
        assert_int_equal(names.count, 0);
    }
}

static const char *folded(char *text, size_t size, const char *list)
{
    struct text_list names;
    assert_int_equal(hostlist_expand(list, &names), 0);
    hostlist_settle(&names);
    hostlist_fold(text, size, &names);
    text_list_clear(&names);
    return text;
}

static void names_fold(void **state)
{
    (void)state;
    char text[128];
    assert_string_equal(folded(text, sizeof text, "n10,n9,login,n9,n12,m1"), "login,m1,n[9-10,12]");
    assert_string_equal(folded(text, sizeof text, "a08.x2,a09.x2,a10.x2"), "a[08-10].x2");
    assert_string_equal(folded(text, 64, "n[1,3,5,7,9,11,13,15,17,19,21,23,25,27,29]"),
                        "n[1,3,5,7,9,11,13,15,17,19,21,23] and 3 more");
}

static void folding_loses_no_name(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int trial = 0; trial < 200; trial++) {
        struct text_list names = {0}, again;
        char text[4096];
        for (int i = 0; i < 40; i++) {
            uint64_t random = next_random(&seed);
            snprintf(text, sizeof text, "%c%0*u%s", random & 1 ? 'a' : 'b', (int)(random >> 1 & 3),
                     (unsigned)(random >> 8) % 14, random & 8 ? "" : "-ib");
            text_list_add(&names, text);
        }
        hostlist_settle(&names);
        assert_int_equal(hostlist_expand(hostlist_fold(text, sizeof text, &names), &again), 0);
        text_list_sort(&again);
        assert_int_equal(again.count, names.count);
        for (size_t i = 0; i < names.count; i++)
            assert_string_equal(again.items[i], names.items[i]);
        text_list_clear(&names);
        text_list_clear(&again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand),
        cmocka_unit_test(malformed_lists_give_nothing),
        cmocka_unit_test(names_fold),
        cmocka_unit_test(folding_loses_no_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
