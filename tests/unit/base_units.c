#include "unit.h"

#include "base/units.h"

#define assert_shown(function, value, expected) \
    assert_string_equal(function((char[UNITS_TEXT]){0}, value), expected)

static void energy_and_power_have_three_digits(void **state)
{
    (void)state;
    assert_shown(units_energy, 0, "0 J");
    assert_shown(units_energy, 0.0123, "12.3 mJ");
    assert_shown(units_energy, 44, "44.0 J");
    assert_shown(units_energy, 1412.369, "1.41 kJ");
    assert_shown(units_energy, 3.6e6, "3.60 MJ");
    assert_shown(units_power, 0.84, "0.84 W");
    assert_shown(units_power, 358, "358 W");
    assert_shown(units_power, 21.1e6, "21.1 MW");
}

static void rounding_up_adds_no_digit(void **state)
{
    (void)state;
    assert_shown(units_energy, 9.996, "10.0 J");
    assert_shown(units_energy, 99.96, "100 J");
    assert_shown(units_energy, 999.4, "999 J");
    assert_shown(units_energy, 999.6, "1.00 kJ");
    assert_shown(units_bytes, 1024 * 1024 - 1, "1.00 MiB");
    assert_shown(units_duration, 0.9996, "1.00 s");
    assert_shown(units_percent, 9.96, "10%");
}

static void bytes_are_binary(void **state)
{
    (void)state;
    assert_shown(units_bytes, 0, "0 B");
    assert_shown(units_bytes, 1023, "1023 B");
    assert_shown(units_bytes, 1536, "1.50 KiB");
    assert_shown(units_bytes, 42949672960, "40.0 GiB");
}

static void long_durations_read_as_a_clock(void **state)
{
    (void)state;
    assert_shown(units_duration, 0.2, "200 ms");
    assert_shown(units_duration, 12.5, "12.5 s");
    assert_shown(units_duration, 3599.6, "1:00:00");
    assert_shown(units_duration, 100 * 3600 + 61, "100:01:01");
}

static void small_figures_keep_their_digits(void **state)
{
    (void)state;
    assert_shown(units_number, 1.30688, "1.307");
    assert_shown(units_number, 0.00012344, "0.0001234");
    assert_shown(units_number, 123456.7, "123457");
    assert_shown(units_money, 1.0169, "1.02");
    assert_shown(units_money, 0.000367, "0.000367");
    assert_shown(units_money, 0, "0.00");
    assert_shown(units_percent, 0.4, "0.4%");
}

static void what_is_unknown_is_a_dash(void **state)
{
    (void)state;
    assert_shown(units_number, NAN, "-");
    assert_shown(units_money, NAN, "-");
    assert_shown(units_energy, NAN, "-");
    assert_shown(units_power, NAN, "-");
    assert_shown(units_bytes, NAN, "-");
    assert_shown(units_duration, NAN, "-");
    assert_shown(units_percent, NAN, "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(energy_and_power_have_three_digits),
        cmocka_unit_test(rounding_up_adds_no_digit),
        cmocka_unit_test(bytes_are_binary),
        cmocka_unit_test(long_durations_read_as_a_clock),
        cmocka_unit_test(small_figures_keep_their_digits),
        cmocka_unit_test(what_is_unknown_is_a_dash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
