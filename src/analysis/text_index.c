#include "analysis/text_index.h"

#include <string.h>

/* Leaves *key at the one that the text has, or would get. */
static size_t find(const struct text_index *index, const char *text, uint64_t *key)
{
    size_t place;
    *key = text_hash(0, text);
    while ((place = lookup_find(&index->places, *key)) != LOOKUP_NONE &&
           strcmp(index->list.items[place], text) != 0)
        ++*key;
    return place;
}

size_t text_index_find(const struct text_index *index, const char *text)
{
    uint64_t key;
    return find(index, text, &key);
}

size_t text_index_add(struct text_index *index, const char *text)
{
    uint64_t key;
    size_t place = find(index, text, &key);
    if (place != LOOKUP_NONE)
        return place;
    place = index->list.count;
    if (text_list_add(&index->list, text) < 0 || lookup_add(&index->places, key, place) < 0)
        return LOOKUP_NONE;
    return place;
}

void text_index_clear(struct text_index *index)
{
    text_list_clear(&index->list);
    lookup_clear(&index->places);
}
