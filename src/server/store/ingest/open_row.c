#include "server/store/ingest/open_row.h"

#include <stdlib.h>

#include "server/store/ingest/quarters.h"
#include "server/store/jobs/job_row.h"

#define ANY_PART INT64_C(-1)

static struct open_entry *append(struct store *store, struct open_row *row, struct open_entry entry)
{
    struct open_entry *added = STORE_ADD(store, row->entries, row->count);
    if (added)
        *added = entry;
    return added;
}

struct rows *open_row_ask(struct store *store, int64_t node)
{
    return DB_QUERY(store->db, "SELECT body FROM open_quarters WHERE node = ?", INT(node));
}

static void load(struct store *store, struct open_row *row, int64_t part)
{
    struct rows *rows = open_row_ask(store, row->node);
    while (db_next(rows)) {
        struct reader reader = store_reader(rows, 0);
        while (reader_has_more(&reader)) {
            struct open_entry entry = {(int64_t)reader_number(&reader)};
            entry.start_s = (int64_t)reader_number(&reader);
            entry.epoch = (int64_t)reader_number(&reader);
            struct reader body = reader_section(&reader);
            struct open_entry *added =
                part == ANY_PART || part == entry.part ? append(store, row, entry) : NULL;
            if (added)
                bytes_put(&added->body, body.at, (size_t)(body.end - body.at));
            if (added && added->body.failed)
                store_no_memory(store);
        }
        store_check(store, &reader);
    }
}

static void clear(struct open_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        bytes_clear(&row->entries[i].body);
    free(row->entries);
}

void open_row_begin(struct store *store, int64_t node, struct open_row *row)
{
    *row = (struct open_row){node};
    load(store, row, ANY_PART);
    store->open = row;
}

static void take_stamp(void *self, const struct open_entry *entry)
{
    struct part *part = self;
    if (entry->start_s != OPEN_STAMP)
        return;
    struct reader reader = bytes_reader(&entry->body);
    int64_t sequence = (int64_t)reader_number(&reader);
    if (!is_later(entry->epoch, sequence, part->epoch, part->sequence))
        return;
    part->epoch = entry->epoch;
    part->sequence = sequence;
    part->last_ms = (int64_t)reader_number(&reader);
}

static void move_on(struct store *store, int64_t node, const struct open_entry *entry)
{
    if (entry->start_s != OPEN_STAMP) {
        quarters_put(store, node, entry->part, entry->start_s, entry->epoch, &entry->body);
        return;
    }
    struct part part = {.epoch = -1};
    take_stamp(&part, entry);
    DB_RUN(store->db,
           "UPDATE parts SET last_ms = ?1, epoch = ?2, sequence = ?3 WHERE key = ?4 AND "
           "(epoch, sequence) < (?2, ?3)",
           INT(part.last_ms), INT(part.epoch), INT(part.sequence), INT(entry->part));
}

static void save(struct store *store, const struct open_row *row)
{
    struct bytes bytes = {0};
    for (size_t i = 0; i < row->count; i++) {
        const struct open_entry *entry = &row->entries[i];
        if (!entry->is_told) {
            move_on(store, row->node, entry);
            continue;
        }
        bytes_put_number(&bytes, entry->part);
        bytes_put_number(&bytes, entry->start_s);
        bytes_put_number(&bytes, entry->epoch);
        bytes_put_section(&bytes, &entry->body);
    }
    DB_RUN(store->db,
           "INSERT INTO open_quarters VALUES (?1, ?2) ON CONFLICT (node) DO UPDATE SET body = ?2",
           INT(row->node), store_blob(store, &bytes));
    bytes_clear(&bytes);
}

void open_row_end(struct store *store)
{
    if (store->open->has_changed)
        save(store, store->open);
    clear(store->open);
    store->open = NULL;
}

struct open_entry *open_row_find(struct store *store, int64_t part, int64_t start_s, int64_t epoch)
{
    for (size_t i = 0; i < store->open->count; i++) {
        struct open_entry *entry = &store->open->entries[i];
        if (entry->part == part && entry->start_s == start_s && entry->epoch == epoch) {
            entry->is_told = true;
            return entry;
        }
    }
    return NULL;
}

struct open_entry *open_row_add(struct store *store, int64_t part, int64_t start_s, int64_t epoch)
{
    return append(store, store->open, (struct open_entry){part, start_s, epoch, .is_told = true});
}

void open_row_visit(struct store *store, int64_t node, int64_t part, open_entry_fn *visit,
                    void *self)
{
    struct open_row stored = {node};
    const struct open_row *row = store->open && store->open->node == node ? store->open : &stored;
    if (row == &stored)
        load(store, &stored, part);
    for (size_t i = 0; i < row->count; i++) {
        if (row->entries[i].part == part)
            visit(self, &row->entries[i]);
    }
    clear(&stored);
}

void open_row_put_stamp(struct store *store, const struct part *part)
{
    struct open_entry *entry = open_row_find(store, part->key, OPEN_STAMP, part->epoch);
    entry = entry ? entry : open_row_add(store, part->key, OPEN_STAMP, part->epoch);
    if (!entry)
        return;
    entry->body.size = 0;
    bytes_put_number(&entry->body, part->sequence);
    bytes_put_number(&entry->body, part->last_ms);
    store->open->has_changed = true;
}

void open_row_get_stamp(struct store *store, struct part *part)
{
    open_row_visit(store, part->node, part->key, take_stamp, part);
}
