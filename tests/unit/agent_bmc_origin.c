#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/bmc/origin.h"
#include "base/array.h"
#include "unit.h"

static void spellings_of_a_url_agree(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"bmc", "https://bmc"},
        {"HTTPS://bmc:443/redfish/v1/", "https://bmc"},
        {"bmc:8443/", "https://bmc:8443"},
        {"http://bmc:443", "http://bmc:443"},
        {"https://[::1]:443/redfish/v1", "https://[::1]"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct origin origin;
        assert_int_equal(origin_parse(cases[i][0], &origin, NULL), 0);
        assert_string_equal(origin.url, cases[i][1]);
    }
}

static void the_short_host_name_is_filled_in(void **state)
{
    (void)state;
    char host[256] = "", expected[300];
    assert_int_equal(gethostname(host, sizeof host - 1), 0);
    snprintf(expected, sizeof expected, "https://i-%s-bmc.example", strtok(host, "."));
    struct origin origin;
    assert_int_equal(origin_parse("i-{host}-bmc.example", &origin, NULL), 0);
    assert_string_equal(origin.url, expected);
}

static void links_stay_on_the_origin(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/a/b#/c", "/a/b"},
        {"https://BMC:443/a", "/a"},
        {"//bmc/a?b", "/a?b"},
        {"/a b\r\n", "/a%20b%0D%0A"},
        {"http://bmc/a", NULL},
        {"https://bmc:444/a", NULL},
        {"https://bmc.other/a", NULL},
        {"https://bmc@other/a", NULL},
        {"https://bmc\\@other/", NULL},
        {"@other/a", NULL},
        {".other/a", NULL},
        {"///other/a", NULL},
        {"file:///a", NULL},
        {"", NULL},
    };
    struct origin origin = {"https://bmc", true};
    struct path path;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(origin_resolve(&origin, cases[i][0], &path, NULL),
                         cases[i][1] ? 0 : -EXDEV);
        if (cases[i][1])
            assert_string_equal(path.text, cases[i][1]);
    }
    char endless[200] = "/";
    memset(endless + 1, ' ', sizeof endless - 2);
    assert_int_equal(origin_resolve(&origin, endless, &path, NULL), -ENAMETOOLONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_a_url_agree),
        cmocka_unit_test(the_short_host_name_is_filled_in),
        cmocka_unit_test(links_stay_on_the_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
