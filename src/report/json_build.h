/* Short ways to fill json-c objects. What is unknown becomes null. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/hostlist.h"

/* Keys are not copied: they outlive the object. */
void json_put(json_object *object, const char *key, json_object *value);
void json_put_number(json_object *object, const char *key, double value); /* NAN: null */
void json_put_whole(json_object *object, const char *key, double value);
void json_put_text(json_object *object, const char *key, const char *text); /* NULL, "": null */
void json_put_bool(json_object *object, const char *key, bool value);
void json_put_texts(json_object *object, const char *key, const struct text_list *texts);
void json_put_numbers(json_object *object, const char *key, const struct number_list *numbers);
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_array(json_object *object, const char *key);
json_object *json_add_object(json_object *array);

/* Prints the object, indented, and releases it. */
void json_print(json_object *object, FILE *out);
