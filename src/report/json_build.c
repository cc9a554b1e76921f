#include "report/json_build.h"

#include "report/columns.h"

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
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    fprintf(out, "%s\n", json_object_to_json_string_ext(object, style));
    json_object_put(object);
}
