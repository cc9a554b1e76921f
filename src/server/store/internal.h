/* What the store's own files share. */
#pragma once

#include "server/store/db/db.h"
#include "server/store/items.h"
#include "server/store/store.h"

struct store {
    struct db *db;
    struct rollup *rollup; /* changes to the sums, not yet written */
    struct open_row *open; /* of the node whose message is being stored */
    int64_t longest_ms;    /* no more than the stored bound on a job's length */
};

/* As ARRAY_ADD, but the want of memory also fails the transaction. */
#define STORE_ADD(store, items, count) \
    ((__typeof__(items))store_check_memory(store, ARRAY_ADD(items, count)))

static inline void *store_check_memory(struct store *store, void *memory)
{
    if (!memory)
        store_no_memory(store);
    return memory;
}

static inline struct reader store_reader(struct rows *rows, int column)
{
    size_t size;
    const uint8_t *data = db_blob(rows, column, &size);
    return (struct reader){data, data + size};
}

static inline void store_check(struct store *store, const struct reader *reader)
{
    if (reader->bad)
        db_fail(store->db, -EBADMSG, "the database holds a damaged record");
}

static inline void store_read_figures(struct store *store, struct reader reader,
                                      struct figures *figures)
{
    figures_read(figures, &reader);
    store_check(store, &reader);
}

/* Appends. */
static inline void store_read_items(struct store *store, struct reader reader, struct items *items)
{
    items_read(items, &reader);
    store_check(store, &reader);
}

static inline struct value store_blob(struct store *store, const struct bytes *bytes)
{
    if (bytes->failed)
        store_no_memory(store);
    return BLOB(bytes->data, bytes->size);
}

/* Whether a message's stamp is later than the one kept. */
static inline bool is_later(int64_t epoch, int64_t sequence, int64_t old_epoch,
                            int64_t old_sequence)
{
    return epoch != old_epoch ? epoch > old_epoch : sequence > old_sequence;
}
