/* Reading another program's JSON, whatever it holds. A path is keys with dots between. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

json_object *value_at(json_object *object, const char *path);
const char *value_text(json_object *object, const char *path); /* "" if it is none */
double value_number(json_object *object, const char *path);    /* NAN */
bool value_is_true(json_object *object, const char *path);

size_t value_count(json_object *object, const char *path);
json_object *value_item(json_object *object, const char *path, size_t index);
