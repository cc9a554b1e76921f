#include "format/json_value.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

json_object *value_at(json_object *object, const char *path)
{
    for (const char *at = path; *at; at += *at == '.') {
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(at, "."), at);
        object = json_object_object_get(object, key);
        at += strcspn(at, ".");
    }
    return object;
}

const char *value_text(json_object *object, const char *path)
{
    json_object *value = value_at(object, path);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

double value_number(json_object *object, const char *path)
{
    json_object *value = value_at(object, path);
    return json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int)
               ? json_object_get_double(value)
               : NAN;
}

bool value_is_true(json_object *object, const char *path)
{
    return json_object_get_boolean(value_at(object, path));
}

size_t value_count(json_object *object, const char *path)
{
    json_object *list = value_at(object, path);
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *value_item(json_object *object, const char *path, size_t index)
{
    return index < value_count(object, path)
               ? json_object_array_get_idx(value_at(object, path), index)
               : NULL;
}
