#include "unit.h"

#include "base/array.h"
#include "format/table/number.h"
#include "format/words.h"

static void spellings_give_their_value_and_mark(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value;
        char mark;
        bool doubtful;
        const char *suffix;
    } cases[] = {
        {"12", 12, 0, false, ""},
        {"+12.5 W", 12.5, '.', false, "W"},
        {"\u221212,5", -12.5, ',', false, ""},
        {".5kW", 0.5, '.', false, "kW"},
        {"0,125", 0.125, ',', false, ""},
        {"1.234", 1.234, '.', true, ""},
        {"1,234", 1.234, ',', true, ""},
        {"1234.567", 1234.567, '.', false, ""},
        {"1,234.5", 1234.5, '.', false, ""},
        {"1.234,5", 1234.5, ',', false, ""},
        {"1.234.567", 1234567, ',', false, ""},
        {"1 234", 1234, 0, false, ""},
        {"1\u202f234,5", 1234.5, ',', false, ""},
        {"1'234.5", 1234.5, '.', false, ""},
        {"1.234E+03", 1234, '.', false, ""},
        {"25e-1", 2.5, 0, false, ""},
        {"100000000000000000000000", 1e23, 0, false, ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct number number;
        assert_true(number_scan(cases[i].text, &number));
        assert_near(number_value(&number) / cases[i].value, 1, 1e-15);
        assert_int_equal(number.mark, cases[i].mark);
        assert_int_equal(number.doubtful, cases[i].doubtful);
        assert_string_equal(number.suffix, cases[i].suffix);
    }
}

static void other_things_are_not_numbers(void **state)
{
    (void)state;
    static const char *const texts[] = {"",      "-",          "NaN",     "inf",      "12 34",
                                        "1.2.3", "20.04.2022", "1,23.45", "1.234 567"};
    struct number number;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_false(number_scan(texts[i], &number));
}

static void products_are_exact(void **state)
{
    (void)state;
    struct number number;
    int64_t product;
    assert_true(number_scan("1650478374.939964001", &number));
    assert_true(number_multiply(&number, 1000000000, &product));
    assert_int_equal(product, INT64_C(1650478374939964001));
    assert_false(number_multiply(&number, INT64_C(60000000000), &product));
}

static void names_split_into_the_same_words(void **state)
{
    (void)state;
    static const char *const names[] = {"cpu0_power_uw", "CPU0 Power (\u00b5W)", "cpu0PowerUW",
                                        "CPU-0.power [uW]"};
    struct words words;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        words_split(&words, names[i]);
        assert_string_equal(words.text, "cpu 0 power uw");
    }
    assert_true(words_have(&words, "kw|power uw"));
    assert_false(words_have(&words, "w|pow"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_give_their_value_and_mark),
        cmocka_unit_test(other_things_are_not_numbers),
        cmocka_unit_test(products_are_exact),
        cmocka_unit_test(names_split_into_the_same_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
