/* The names of frames, of which only so many are kept. */
#pragma once

#include "analysis/text_index.h"

#define NAME_NONE UINT32_MAX
#define MOST_NAMES 65536

/* NAME_NONE if the text is new, and the table is full or memory is lacking. */
static inline uint32_t name_table_add(struct text_index *table, const char *text)
{
    size_t place =
        table->list.count < MOST_NAMES ? text_index_add(table, text) : text_index_find(table, text);
    return place == LOOKUP_NONE ? NAME_NONE : (uint32_t)place;
}
