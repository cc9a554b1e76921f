/* Finding a place by its address in a sorted array. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline size_t search_above(const void *items, size_t count, size_t item_size, size_t key_at,
                                  uint64_t address)
{
    size_t first = 0;
    while (count) {
        uint64_t key;
        memcpy(&key, (const char *)items + (first + count / 2) * item_size + key_at, sizeof key);
        first += key <= address ? count / 2 + 1 : 0;
        count = (count - (key <= address)) / 2;
    }
    return first;
}

/* The first item whose member, a uint64_t, is above the address; else the count. */
#define SEARCH_ABOVE(items, count, member, address) \
    search_above(items, count, sizeof *(items), offsetof(__typeof__(*(items)), member), address)
