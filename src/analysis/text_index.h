/* Texts that are kept once each, and known by their place in the order of arrival. */
#pragma once

#include "analysis/lookup.h"
#include "base/text.h"

/* All zero when empty. */
struct text_index {
    struct text_list list;
    struct lookup places;
};

/* LOOKUP_NONE if it is not there. */
size_t text_index_find(const struct text_index *index, const char *text);

/* The text's place, which is the last if it is new; LOOKUP_NONE for want of memory. */
size_t text_index_add(struct text_index *index, const char *text);

void text_index_clear(struct text_index *index);
