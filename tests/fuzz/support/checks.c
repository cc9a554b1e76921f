#include "support/checks.h"

#include <json-c/json.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/fuzz.h"

void check_text(const char *text)
{
    static locale_t utf8;
    if (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
        fuzz_fail("there is no locale C.UTF-8");
    locale_t usual = uselocale(utf8);
    CHECK(mbstowcs(NULL, text, 0) != (size_t)-1);
    uselocale(usual);
    CHECK(!strpbrk(text, "\a\b\033"));
}

static bool is_amount(const char *key)
{
    const char *unit = strrchr(key, '_');
    return strcmp(key, "runtime_s") == 0 || strcmp(key, "coverage") == 0 ||
           (unit && (strcmp(unit, "_j") == 0 || strcmp(unit, "_uj") == 0));
}

// NOLINTNEXTLINE(misc-no-recursion): json-c limits the depth
static void check_value(json_object *value, const char *key)
{
    enum json_type type = json_object_get_type(value);
    if (type == json_type_double || type == json_type_int) {
        double number = json_object_get_double(value);
        if (!isfinite(number) || (number < 0 && is_amount(key)))
            fuzz_fail("%s is %g", key, number);
    }
    for (size_t i = 0; type == json_type_array && i < json_object_array_length(value); i++)
        check_value(json_object_array_get_idx(value, i), key);
    if (type != json_type_object)
        return;
    json_object_object_foreach(value, name, member)
        check_value(member, is_amount(key) ? key : name);
}

void check_json(const char *text)
{
    check_text(text);
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *root = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    if (!root)
        fuzz_fail("not JSON: %s", json_tokener_error_desc(json_tokener_get_error(tokener)));
    json_tokener_free(tokener);
    check_value(root, "");
    json_object_put(root);
}

void check_html(const char *text)
{
    check_text(text);
    CHECK(!strstr(text, "<x>"));
}
