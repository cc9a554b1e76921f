/* The rows that belong together, such as a job's quarter with its GPUs and steps, in one blob. */
#pragma once

#include "server/store/figures.h"

/* The database holds these numbers. */
enum item_kind {
    ITEM_WHOLE,
    ITEM_GPU,
    ITEM_STEP,
    ITEM_NIC
};

struct item {
    enum item_kind kind;
    char host[LEDGER_NAME_BYTES]; /* empty in an agent's rows, whose key has the node */
    char name[48];
    char label[96]; /* a GPU's uuid; a step's name */
    char note[64];  /* a GPU's model; a step's state */
    int64_t sequence;
    int64_t start_ms, end_ms; /* a step's */
    int64_t mem_total_bytes;  /* a GPU's */
    bool shared;
    struct figures figures;
};

struct items {
    struct item *items;
    size_t count;
    bool failed; /* for want of memory */
    struct item spare;
};

/* Appends an item that knows nothing else. Never NULL: see failed. Earlier items may move. */
struct item *items_add(struct items *items, enum item_kind kind, const char *name);

/* Each leaves one item of a host, kind and name, sorted so: the latest, or the sum of all. */
void items_keep_latest(struct items *items);
void items_add_up(struct items *items);

/* Adds the whole's figures, with those that only its GPUs or NICs have. */
void items_total(const struct items *items, struct figures *sum);

void items_write(const struct items *items, struct bytes *bytes);
/* Appends. */
void items_read(struct items *items, struct reader *reader);
void items_clear(struct items *items);
