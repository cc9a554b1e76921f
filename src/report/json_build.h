/* Short ways to fill json-c objects. What is unknown becomes null. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#include "analysis/spread.h"
#include "base/hostlist.h"

/* Keys are not copied: they outlive the object. */
void json_put(json_object *object, const char *key, json_object *value);
void json_put_number(json_object *object, const char *key, double value); /* NAN: null */
void json_put_whole(json_object *object, const char *key, double value);
void json_put_text(json_object *object, const char *key, const char *text); /* NULL, "": null */
void json_put_bool(json_object *object, const char *key, bool value);
void json_put_texts(json_object *object, const char *key, const struct text_list *texts);
void json_put_numbers(json_object *object, const char *key, const struct number_list *numbers);
void json_put_spread(json_object *object, const char *key, const struct spread *spread);
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_array(json_object *object, const char *key);
json_object *json_add_object(json_object *array);

/* Prints the object, indented, and releases it. */
void json_print(json_object *object, FILE *out);

/* An array too long to hold in memory, whose objects are made one at a time. */
struct json_stream {
    const char *key; /* needs no escapes */
    size_t count;
    void (*fill)(json_object *item, size_t index, const void *context);
    const void *context;
};

/* Prints an object that is not empty, with the array as its last member, and releases it. */
void json_print_streamed(json_object *object, const struct json_stream *array, bool one_line,
                         FILE *out);
