#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/profiling/run.h"

static bool refuses_lines;

/* The linker puts this in the place of array_add. */
// NOLINTBEGIN
void *__real_array_add(void *items_address, size_t *count, size_t item_size);
void *__wrap_array_add(void *items_address, size_t *count, size_t item_size);
void *__wrap_array_add(void *items_address, size_t *count, size_t item_size)
{
    bool fails = refuses_lines && item_size == sizeof(struct prof_line);
    return fails ? NULL : __real_array_add(items_address, count, item_size);
}
// NOLINTEND

static void assert_writes(const struct report *report, const char *format, int rc, const char *part)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    assert_non_null(out);
    assert_int_equal(report_format_find(format)->write(report, out), rc);
    fclose(out);
    assert_true(part ? strstr(text, part) != NULL : length == 0);
    free(text);
}

static void a_profile_is_whole_or_its_absence_is_told(void **state)
{
    (void)state;
    struct prof_row row;
    prof_row_init(&row, PROF_OF_MOUNT, "/scratch", "lustre");
    struct host_result host = {.usage = usage_unknown, .profiling = {.rows = &row, .row_count = 1}};
    struct report_round round = {.hosts = &host, .host_count = 1, .counted = true};
    struct report report = {
        .hosts = &host, .host_count = 1, .rounds = &round, .round_count = 1, .is_profiled = true};
    assert_writes(&report, "csv", 0, "scope,");
    assert_writes(&report, "json", 0, "/scratch");
    refuses_lines = true;
    assert_writes(&report, "csv", -ENOMEM, NULL);
    assert_writes(&report, "json", -ENOMEM, NULL);
    assert_writes(&report, "text", 0, "The profile is left out, for want of memory.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_profile_is_whole_or_its_absence_is_told)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
