#include "unit.h"

#include "analysis/net/glossary.h"
#include "analysis/net/traffic.h"
#include "analysis/regions/calls.h"

#define KNOTS 40
#define SPANS 60
#define RANGE (UINT64_C(1) << 56)

/* Against adding up one nanosecond at a time. */
static void spans_get_their_part_of_each_interval(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int trial = 0; trial < 200; trial++) {
        int64_t times_ns[KNOTS] = {50};
        double sums[KNOTS] = {0}, expected = 0, figures[REGION_TRAFFICS];
        for (int i = 1; i < KNOTS; i++) {
            times_ns[i] = times_ns[i - 1] + 1 + (int64_t)(next_random(&seed) % 30);
            sums[i] = sums[i - 1] + (double)(next_random(&seed) % 1000);
        }
        struct call spans[SPANS];
        uint64_t reach = trial % 2 ? 12 : 150;
        for (int i = 0; i < SPANS; i++) {
            spans[i].begin_ns =
                (i ? spans[i - 1].end_ns : 0) + 1 + (int64_t)(next_random(&seed) % reach);
            spans[i].end_ns = spans[i].begin_ns + (int64_t)(next_random(&seed) % reach);
            for (int k = 1; k < KNOTS; k++) {
                for (int64_t t = times_ns[k - 1]; t < times_ns[k]; t++) {
                    if (t >= spans[i].begin_ns && t < spans[i].end_ns)
                        expected +=
                            (sums[k] - sums[k - 1]) / (double)(times_ns[k] - times_ns[k - 1]);
                }
            }
        }
        traffic_within(&(struct traffic){times_ns, KNOTS, {sums}, {true, true}}, spans, SPANS,
                       figures);
        assert_near(figures[TRAFFIC_TX_BYTES], expected, 1e-6);
        assert_near(figures[TRAFFIC_RX_BYTES], 0, 0);
        assert_true(isnan(figures[TRAFFIC_ERRORS]));
    }
}

static void a_fall_is_a_wrap_only_where_time_allows(void **state)
{
    (void)state;
    uint64_t growth, day = UINT64_C(25000000000) * 86400;
    assert_true(nic_counter_growth(NIC_CASSINI, RANGE - day, 5, 86400, &growth));
    assert_int_equal(growth, day + 5);
    assert_false(nic_counter_growth(NIC_CASSINI, RANGE - day, 5, 60, &growth));
    assert_false(nic_counter_growth(NIC_CASSINI, 1000, 5, 1e8, &growth));
    assert_false(nic_counter_growth(NIC_INFINIBAND, RANGE - 1, 5, 60, &growth));
}

static void names_that_look_alike_are_told_apart(void **state)
{
    (void)state;
    assert_int_not_equal(net_entry_for("hni_tx_ok_8192_to_max")->groups, 0);
    assert_int_equal(net_entry_for("hni_tx_ok_ieee")->groups, 0);
    assert_int_equal(net_entry_for("hni_pcs_corrected_cw_bin_3")->groups, 0);
    assert_ptr_not_equal(net_entry_for("lpe_rndzv_puts_0"),
                         net_entry_for("lpe_rndzv_puts_offloaded_0"));
    assert_string_equal(net_entry_for("")->meaning, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_get_their_part_of_each_interval),
        cmocka_unit_test(a_fall_is_a_wrap_only_where_time_allows),
        cmocka_unit_test(names_that_look_alike_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
