#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *array_add(void *items_address, size_t *count, size_t item_size)
{
    char *items;
    memcpy(&items, items_address, sizeof items);
    /* The capacity is the next power of two, so the array is full when the count is one. */
    if ((*count & (*count - 1)) == 0) {
        items = reallocarray(items, *count ? *count * 2 : 1, item_size);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}
