#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "source/gpu/amd_table.h"

static void put(unsigned char *bytes, size_t offset, unsigned width, uint64_t value)
{
    for (unsigned i = 0; i < width; i++)
        bytes[offset + i] = (unsigned char)(value >> 8 * i);
}

static void start(unsigned char *bytes, unsigned size, unsigned major, unsigned minor)
{
    memset(bytes, 0xFF, AMD_TABLE_MAX_BYTES);
    put(bytes, 0, 4, size | major << 16 | minor << 24);
}

static void unfilled_fields_have_no_value(void **unused)
{
    (void)unused;
    unsigned char bytes[AMD_TABLE_MAX_BYTES];
    struct amd_table table;
    start(bytes, 360, 1, 5);
    put(bytes, 10, 2, 550);
    put(bytes, 12, 2, 101);
    assert_int_equal(amd_table_decode(bytes, 360, &table), AMD_TABLE_KNOWN);
    assert_int_equal(table.values[METRIC_POWER].raw, 550000000);
    for (int metric = 0; metric <= METRIC_SLOWED; metric++)
        assert_int_equal(table.values[metric].valid, metric == METRIC_POWER);
}

static void other_versions_and_sizes_are_refused(void **unused)
{
    (void)unused;
    static const unsigned cases[][5] = {
        {80, 1, 0, 80, AMD_TABLE_UNKNOWN},      {400, 1, 9, 400, AMD_TABLE_UNKNOWN},
        {288, 1, 5, 360, AMD_TABLE_UNKNOWN},    {120, 1, 3, 119, AMD_TABLE_UNKNOWN},
        {16, 1, 8, 16, AMD_TABLE_UNKNOWN},      {120, 1, 3, 3, AMD_TABLE_NONE},
        {128, 2, 2, 128, AMD_TABLE_INTEGRATED}, {264, 3, 0, 264, AMD_TABLE_INTEGRATED},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        unsigned char bytes[AMD_TABLE_MAX_BYTES];
        struct amd_table table;
        start(bytes, cases[i][0], cases[i][1], cases[i][2]);
        memset(bytes + 4, 1, 100);
        assert_int_equal(amd_table_decode(bytes, cases[i][3], &table), cases[i][4]);
        assert_false(table.values[METRIC_ENERGY].valid);
    }
}

/* The buffer is exactly as long as it claims, so that a sanitizer sees any read beyond it. */
static void every_size_is_read_within_bounds(void **unused)
{
    (void)unused;
    for (unsigned minor = 1; minor <= 8; minor++) {
        unsigned accepted = 0;
        for (unsigned size = 4; size <= AMD_TABLE_MAX_BYTES; size++) {
            unsigned char *bytes = calloc(1, size);
            struct amd_table table;
            put(bytes, 0, 4, size | 1U << 16 | minor << 24);
            amd_table_decode(bytes, size, &table);
            accepted += table.values[METRIC_FREQUENCY].valid;
            free(bytes);
        }
        assert_int_equal(accepted, 1);
    }
}

static void hot_spot_flag_counts_only_when_hot(void **unused)
{
    (void)unused;
    unsigned char bytes[AMD_TABLE_MAX_BYTES];
    struct amd_table table;
    start(bytes, 120, 1, 3);
    put(bytes, 112, 8, UINT64_C(1) << 36);
    for (unsigned celsius = 54; celsius <= 110; celsius += 56) {
        put(bytes, 6, 2, celsius);
        amd_table_decode(bytes, 120, &table);
        assert_true(table.values[METRIC_THROTTLED].valid);
        assert_int_equal(table.values[METRIC_THROTTLED].raw, celsius == 110);
    }
}

static void limited_cycles_mean_throttling(void **unused)
{
    (void)unused;
    unsigned char bytes[AMD_TABLE_MAX_BYTES];
    struct amd_table before, now;
    start(bytes, 1664, 1, 6);
    put(bytes, 32, 4, 0xFFFFFF00);
    put(bytes, 40, 4, 5000);
    amd_table_decode(bytes, 1664, &before);
    assert_false(amd_table_throttled(&before, &before, METRIC_THROTTLED).valid);
    put(bytes, 32, 4, 744); /* 1000 cycles on, past the wrap */
    for (unsigned limited = 10; limited <= 900; limited += 890) {
        put(bytes, 40, 4, 5000 + limited);
        amd_table_decode(bytes, 1664, &now);
        struct reading throttled = amd_table_throttled(&before, &now, METRIC_THROTTLED);
        assert_true(throttled.valid);
        assert_int_equal(throttled.raw, limited == 900);
    }
}

/* The bits are amdgpu_smu.h's SMU_THROTTLER_*, and the counters gpu_metrics_v1_6's residencies. */
static void only_heat_slows_a_card(void **unused)
{
    (void)unused;
    static const unsigned flags[][3] = {/* PPT0, TDC_GFX, TEMP_MEM, and TEMP_HOTSPOT twice */
                                        {0, 100, 0},
                                        {16, 60, 0},
                                        {34, 60, 1},
                                        {36, 90, 0},
                                        {36, 100, 1}};
    unsigned char bytes[AMD_TABLE_MAX_BYTES];
    struct amd_table before, now;
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        start(bytes, 120, 1, 3);
        put(bytes, 112, 8, UINT64_C(1) << flags[i][0]);
        put(bytes, 6, 2, flags[i][1]);
        amd_table_decode(bytes, 120, &now);
        assert_true(now.values[METRIC_THROTTLED].raw && now.values[METRIC_SLOWED].valid);
        assert_int_equal(now.values[METRIC_SLOWED].raw, flags[i][2]);
    }
    for (unsigned at = 36; at <= 52; at += 4) { /* prochot, ppt, socket, vr, hbm */
        start(bytes, 1664, 1, 6);
        memset(bytes + 32, 0, 24);
        amd_table_decode(bytes, 1664, &before);
        put(bytes, 32, 4, 1000);
        put(bytes, at, 4, 900);
        amd_table_decode(bytes, 1664, &now);
        struct reading slowed = amd_table_throttled(&before, &now, METRIC_SLOWED);
        assert_true(slowed.valid);
        assert_int_equal(slowed.raw, at != 40);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unfilled_fields_have_no_value),
        cmocka_unit_test(other_versions_and_sizes_are_refused),
        cmocka_unit_test(every_size_is_read_within_bounds),
        cmocka_unit_test(hot_spot_flag_counts_only_when_hot),
        cmocka_unit_test(limited_cycles_mean_throttling),
        cmocka_unit_test(only_heat_slows_a_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
