/* Texts that are kept once each, and known by a number. */
#pragma once

#include "analysis/lookup.h"
#include "base/text.h"

#define NAME_NONE UINT32_MAX
#define MOST_NAMES 65536

/* All zero when empty. */
struct name_table {
    struct text_list list;
    struct lookup places;
};

/* NAME_NONE if the text is new, and the table is full or memory is lacking. */
uint32_t name_table_add(struct name_table *table, const char *text);

void name_table_clear(struct name_table *table);
