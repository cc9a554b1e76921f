#include "report/json_build.h"

#include <string.h>

#include "report/columns.h"

#define ONE_LINE JSON_C_TO_STRING_NOSLASHESCAPE
#define INDENTED (JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | ONE_LINE)

void json_put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *number(double value, bool whole)
{
    char text[UNITS_TEXT];
    if (!isfinite(value))
        return NULL;
    return json_object_new_double_s(value, number_for_programs(text, value, whole));
}

void json_put_number(json_object *object, const char *key, double value)
{
    json_put(object, key, number(value, false));
}

void json_put_whole(json_object *object, const char *key, double value)
{
    json_put(object, key, number(value, true));
}

void json_put_text(json_object *object, const char *key, const char *text)
{
    json_put(object, key, text && text[0] ? json_object_new_string(text) : NULL);
}

void json_put_bool(json_object *object, const char *key, bool value)
{
    json_put(object, key, json_object_new_boolean(value));
}

void json_put_texts(json_object *object, const char *key, const struct text_list *texts)
{
    json_object *array = json_put_array(object, key);
    for (size_t i = 0; i < texts->count; i++)
        json_object_array_add(array, json_object_new_string(texts->items[i]));
}

void json_put_numbers(json_object *object, const char *key, const struct number_list *numbers)
{
    json_object *array = json_put_array(object, key);
    for (size_t i = 0; i < numbers->count; i++)
        json_object_array_add(array, json_object_new_int64(numbers->items[i]));
}

void json_put_spread(json_object *object, const char *key, const struct spread *spread)
{
    json_object *child = json_put_object(object, key);
    json_put_number(child, "mean", spread->count ? spread->mean : NAN);
    json_put_number(child, "stddev", spread_deviation(spread));
    json_put_number(child, "min", spread->count ? spread->least : NAN);
    json_put_number(child, "max", spread->count ? spread->most : NAN);
}

json_object *json_put_object(json_object *object, const char *key)
{
    json_object *child = json_object_new_object();
    json_put(object, key, child);
    return child;
}

json_object *json_put_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    json_put(object, key, array);
    return array;
}

json_object *json_add_object(json_object *array)
{
    json_object *child = json_object_new_object();
    json_object_array_add(array, child);
    return child;
}

void json_print(json_object *object, FILE *out)
{
    fprintf(out, "%s\n", json_object_to_json_string_ext(object, INDENTED));
    json_object_put(object);
}

static void print_item(json_object *item, bool one_line, FILE *out)
{
    const char *text = json_object_to_json_string_ext(item, one_line ? ONE_LINE : INDENTED);
    while (*text) {
        size_t length = strcspn(text, "\n");
        fputs(one_line ? "" : "\n    ", out);
        fwrite(text, 1, length, out);
        text += length + (text[length] != '\0');
    }
    json_object_put(item);
}

void json_print_streamed(json_object *object, const struct json_stream *array, bool one_line,
                         FILE *out)
{
    const char *text = json_object_to_json_string_ext(object, one_line ? ONE_LINE : INDENTED);
    fwrite(text, 1, strlen(text) - strlen(one_line ? "}" : "\n}"), out);
    json_object_put(object);
    fprintf(out, one_line ? ",\"%s\":[" : ",\n  \"%s\": [", array->key);
    for (size_t i = 0; i < array->count; i++) {
        json_object *item = json_object_new_object();
        array->fill(item, i, array->context);
        fputs(i ? "," : "", out);
        print_item(item, one_line, out);
    }
    fputs(one_line ? "]}\n" : "\n  ]\n}\n", out);
}
