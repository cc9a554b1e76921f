/* A hash table from numbers to places in an array. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LOOKUP_NONE SIZE_MAX

struct lookup_slot {
    uint64_t key;
    size_t after; /* the place plus one; 0 in an empty slot */
};

/* All zero when empty. */
struct lookup {
    struct lookup_slot *slots;
    size_t count, capacity;
};

static inline struct lookup_slot *lookup_slot(const struct lookup *lookup, uint64_t key)
{
    size_t at = (size_t)((key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; at++) {
        struct lookup_slot *slot = &lookup->slots[at & (lookup->capacity - 1)];
        if (!slot->after || slot->key == key)
            return slot;
    }
}

static inline size_t lookup_find(const struct lookup *lookup, uint64_t key)
{
    return lookup->count ? lookup_slot(lookup, key)->after - 1 : LOOKUP_NONE;
}

/* The key is new. */
int lookup_add(struct lookup *lookup, uint64_t key, size_t place);

void lookup_clear(struct lookup *lookup);
