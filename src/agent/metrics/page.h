/* Prometheus's text format. A scrape is mostly this, so it avoids printf. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* All zero is empty. The caller frees the bytes. */
struct page {
    char *bytes;
    size_t length, room;
    bool failed;
    const char *name, *type, *help; /* of the family; its heading waits for its first sample */
    size_t name_length;
    uint64_t time_ms; /* that the family's samples bear; 0 for the scrape's */
};

/* Labels, each ending in a comma. All zero is none. */
struct labels {
    size_t length;
    char text[1400];
};

void labels_add(struct labels *labels, const char *name, const char *value);
void labels_add_number(struct labels *labels, const char *name, uint64_t value);

/* Makes it hold this one label. */
static inline struct labels *labels_set(struct labels *labels, const char *name, const char *value)
{
    labels->length = 0;
    labels_add(labels, name, value);
    return labels;
}

static inline void page_family(struct page *page, const char *name, const char *type,
                               const char *help)
{
    page->name = name;
    page->name_length = strlen(name);
    page->type = type;
    page->help = help;
    page->time_ms = 0;
}

/* The value is in units of 10^-decimals. LEDGER_UNKNOWN adds nothing. Labels may be NULL. */
void page_sample(struct page *page, const struct labels *labels, uint64_t value, unsigned decimals);

/* With one more label, whose value needs no escapes. */
void page_sample_by(struct page *page, struct labels *labels, const char *name, const char *word,
                    uint64_t value, unsigned decimals);
