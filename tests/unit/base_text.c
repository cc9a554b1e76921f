#include "unit.h"

#include "base/array.h"
#include "base/text.h"

static void a_copy_is_one_line_of_valid_utf8(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"naïve 日本", "naïve 日本"},
        {"a\nb\tc\x1b[0m\x7f", "a?b?c?[0m?"},
        {"\xc2\x9b", "?"},                 /* a C1 control */
        {"\xc0\xaf\xe0\x80\xaf", "?????"}, /* overlong */
        {"\xed\xa0\x80", "???"},           /* a surrogate */
        {"\xf4\x90\x80\x80", "????"},      /* past U+10FFFF */
        {"x\xe2\x82", "x??"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char text[32];
        TEXT_COPY(text, cases[i][0]);
        assert_string_equal(text, cases[i][1]);
    }
}

static void a_copy_is_cut_between_characters(void **state)
{
    (void)state;
    static const char *const by_size[] = {"", "a", "a", "a", "a€", "a€b"};
    for (size_t i = 0; i < ARRAY_LENGTH(by_size); i++) {
        char text[8];
        text_copy(text, i + 1, "a€b");
        assert_string_equal(text, by_size[i]);
    }
}

static void width_is_in_terminal_columns(void **state)
{
    (void)state;
    assert_int_equal(text_width("0.25 €"), 6);
    assert_int_equal(text_width("日本"), 4);
    assert_int_equal(text_width("e\xcc\x81"), 1);
    assert_int_equal(text_fit("日本", 3), 3);
    assert_int_equal(text_fit("e\xcc\x81x", 1), 3);
    assert_int_equal(text_fit("abc", 80), 3);
}

static void prefixes_and_blanks_are_cut(void **state)
{
    (void)state;
    assert_string_equal(text_after("cpu12", "cpu"), "12");
    assert_null(text_after("cp", "cpu"));
    char padded[] = " \ta b\r\n", blank[] = " \n";
    assert_string_equal(text_trim(padded), "a b");
    assert_string_equal(text_trim(blank), "");
}

static void integers_are_read_whole_or_refused(void **state)
{
    (void)state;
    uint64_t value;
    assert_true(text_to_u64(" 18446744073709551615\n", &value));
    assert_int_equal(value, UINT64_MAX);
    static const char *const bad[] = {
        "", "\n", "-1", "1.5", "0x10", "1 2", "18446744073709551616", "N/A (no PMA)"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_false(text_to_u64(bad[i], &value));
    const char *cursor = "\t12 kB";
    assert_true(text_scan_u64(&cursor, &value));
    assert_int_equal(value, 12);
    assert_false(text_scan_u64(&cursor, &value));
    assert_string_equal(cursor, " kB");
}

static void doubles_are_finite_and_decimal(void **state)
{
    (void)state;
    double value;
    assert_true(text_to_double(" -1.25e2 ", &value));
    assert_near(value, -125, 0);
    static const char *const bad[] = {"", "nan", "inf", "1e999", "0x10", "1,5", "3 W"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_false(text_to_double(bad[i], &value));
}

static void a_list_drops_repeats_and_sorts_numbers_by_value(void **state)
{
    (void)state;
    struct text_list list = {0};
    static const int numbers[] = {10, 2, 10, 1};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        assert_int_equal(text_list_addf(&list, "cpu%d\n", numbers[i]), 0);
    text_list_sort(&list);
    assert_int_equal(list.count, 3);
    assert_string_equal(list.items[0], "cpu1?");
    assert_string_equal(list.items[1], "cpu2?");
    assert_string_equal(list.items[2], "cpu10?");
    text_list_clear(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_one_line_of_valid_utf8),
        cmocka_unit_test(a_copy_is_cut_between_characters),
        cmocka_unit_test(width_is_in_terminal_columns),
        cmocka_unit_test(prefixes_and_blanks_are_cut),
        cmocka_unit_test(integers_are_read_whole_or_refused),
        cmocka_unit_test(doubles_are_finite_and_decimal),
        cmocka_unit_test(a_list_drops_repeats_and_sorts_numbers_by_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
