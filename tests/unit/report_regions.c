#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/tree.h"
#include "base/array.h"
#include "base/table.h"
#include "report/regions.h"

#define REGIONS 50

/* The widest figures and names. Later regions used more. */
static void fill(struct host_result *host)
{
    for (int i = 0; i < REGIONS; i++) {
        struct region_result *region = ARRAY_ADD(host->regions, host->region_count);
        assert_non_null(region);
        *region = (struct region_result){.calls = 123456789012,
                                         .runtime_s = 3e6,
                                         .energy = {(uint64_t)i * 1000000, BASIS_MODELLED},
                                         .power_w = 123456,
                                         .cpu_util_pct = NAN,
                                         .gpu_mem_peak_bytes = 1e9,
                                         .interpolated = true};
        char *at = region->name + sprintf(region->name, "%02d%%s", i);
        for (int k = 0; k < 80; k++)
            at = stpcpy(at, "計");
        for (unsigned k = 0; k < 2; k++) {
            spread_add(&region->call_s, i % 2 ? 1e-9 + k * 1e-22 : 1e6 + k * 1e6);
            spread_add(&region->call_j, 1e-6 + k * 1e-20);
            struct region_rank *rank = ARRAY_ADD(region->ranks, region->rank_count);
            assert_non_null(rank);
            *rank = (struct region_rank){k, 123456789 + k, 1e6 + k * 2e6, 10 + 20 * k};
        }
    }
}

static void the_tables_are_narrow_and_short(void **state)
{
    (void)state;
    struct host_result host = {0};
    fill(&host);
    char *text = NULL;
    size_t size = 0, lines = 0;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    regions_print(&(struct report){.hosts = &host, .host_count = 1}, MARKUP_TEXT, out);
    fclose(out);
    assert_non_null(strstr(text, "And 30 more"));
    assert_non_null(strstr(text, "~49.0 J"));
    assert_null(strstr(text, "~29.0 J"));
    for (char *rest = text; rest; lines++)
        assert_in_range(text_width(strsep(&rest, "\n")), 0, PAGE_WIDTH);
    assert_in_range(lines, 60, 75);
    free(text);
    host_result_clear(&host);
}

static double number_at(json_object *root, const char *path)
{
    json_object *value = NULL;
    assert_int_equal(json_pointer_get(root, path, &value), 0);
    return value ? json_object_get_double(value) : NAN;
}

static void json_has_every_region(void **state)
{
    (void)state;
    struct host_result host = {0};
    fill(&host);
    json_object *root = json_object_new_object();
    regions_put_json(&(struct report){.hosts = &host, .host_count = 1}, root);
    assert_int_equal(json_object_array_length(json_object_object_get(root, "regions")), REGIONS);
    assert_near(number_at(root, "/regions/2/energy_j"), 2, 0);
    assert_near(number_at(root, "/regions/2/calls"), 123456789012, 0);
    assert_near(number_at(root, "/regions/2/per_call/runtime_s/mean"), 1.5e6, 0);
    assert_near(number_at(root, "/regions/2/per_rank/energy_j/stddev"), sqrt(200), 1e-9);
    assert_near(number_at(root, "/regions/2/ranks/1/runtime_s"), 3e6, 0);
    assert_true(isnan(number_at(root, "/regions/2/cpu_util_pct")));
    json_object_put(root);
    host_result_clear(&host);
}

/* By default, the sanitizer ends a program that asks for too much. */
__attribute__((visibility("default"))) const char *__asan_default_options(void); // NOLINT
const char *__asan_default_options(void)                                         // NOLINT
{
    return "allocator_may_return_null=1";
}

static void assert_fails_unwritten(const struct report *report, const char *format)
{
    FILE *out = tmpfile();
    assert_non_null(out);
    assert_int_equal(report_format_find(format)->write(report, out), -ENOMEM);
    assert_int_equal(ftell(out), 0);
    fclose(out);
}

/* No memory holds so many regions or frames. */
static void reports_for_programs_are_whole_or_fail(void **state)
{
    (void)state;
    struct host_result host = {.region_count = SIZE_MAX / 2};
    struct report_round round = {.hosts = &host, .host_count = 1, .counted = true};
    struct report report = {.hosts = &host, .host_count = 1, .rounds = &round, .round_count = 1};
    assert_fails_unwritten(&report, "csv");
    assert_fails_unwritten(&report, "bench");
    assert_fails_unwritten(&report, "json");
    assert_fails_unwritten(&(struct report){.stacks = &(struct stack_tree){.count = SIZE_MAX / 2}},
                           "folded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_are_narrow_and_short),
        cmocka_unit_test(json_has_every_region),
        cmocka_unit_test(reports_for_programs_are_whole_or_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
