#include "analysis/lookup.h"

#include <errno.h>
#include <stdlib.h>

int lookup_add(struct lookup *lookup, uint64_t key, size_t place)
{
    if (lookup->count >= lookup->capacity / 2) {
        struct lookup bigger = {NULL, lookup->count, lookup->capacity ? 2 * lookup->capacity : 64};
        if (!(bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots)))
            return -ENOMEM;
        for (size_t i = 0; i < lookup->capacity; i++) {
            if (lookup->slots[i].after)
                *lookup_slot(&bigger, lookup->slots[i].key) = lookup->slots[i];
        }
        free(lookup->slots);
        *lookup = bigger;
    }
    *lookup_slot(lookup, key) = (struct lookup_slot){key, place + 1};
    lookup->count++;
    return 0;
}

void lookup_clear(struct lookup *lookup)
{
    free(lookup->slots);
    *lookup = (struct lookup){0};
}
