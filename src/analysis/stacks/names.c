#include "analysis/stacks/names.h"

#include <string.h>

uint32_t name_table_add(struct name_table *table, const char *text)
{
    uint64_t key = text_hash(0, text);
    for (size_t place; (place = lookup_find(&table->places, key)) != LOOKUP_NONE; key++) {
        if (strcmp(table->list.items[place], text) == 0)
            return (uint32_t)place;
    }
    size_t place = table->list.count;
    if (place == MOST_NAMES || text_list_add(&table->list, text) < 0 ||
        lookup_add(&table->places, key, place) < 0)
        return NAME_NONE;
    return (uint32_t)place;
}

void name_table_clear(struct name_table *table)
{
    text_list_clear(&table->list);
    lookup_clear(&table->places);
}
