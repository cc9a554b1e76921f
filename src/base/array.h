/* Arrays that grow by one element at a time, with no capacity field to keep. */
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

void *array_add(void *items_address, size_t *count, size_t item_size);

/* Appends a zeroed element and returns it, or NULL without memory. Earlier elements may move. */
#define ARRAY_ADD(items, count) \
    ((__typeof__(items))array_add(&(items), &(count), sizeof(__typeof__(*(items)))))
