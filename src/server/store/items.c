#include "server/store/items.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "server/store/store.h"

#define BIT(figure) (UINT64_C(1) << (figure))
/* The whole has the GPUs' energy already. */
#define FROM_DEVICES                                                                     \
    (BIT(SUM_GPU_HELD_NS) | BIT(SUM_GPU_USED_NS) | BIT(SUM_GPU_OF_NS) |                  \
     BIT(SUM_GPU_MEM_USED_KIB_S) | BIT(SUM_GPU_MEM_OF_KIB_S) | BIT(PEAK_GPU_MEM_BYTES) | \
     BIT(PEAK_TEMP_C) | BIT(SUM_TX_BYTES) | BIT(SUM_RX_BYTES) | BIT(SUM_GPU_THROTTLED_NS))

struct item *items_add(struct items *items, enum item_kind kind, const char *name)
{
    struct item *item = ARRAY_ADD(items->items, items->count);
    items->failed |= !item;
    item = item ? item : &items->spare;
    item->kind = kind;
    TEXT_COPY(item->name, name);
    item->start_ms = item->end_ms = item->mem_total_bytes = STORE_UNKNOWN;
    return item;
}

static int compare_keys(const struct item *a, const struct item *b)
{
    int order = strverscmp(a->host, b->host);
    if (order == 0)
        order = (int)a->kind - (int)b->kind;
    return order ? order : strverscmp(a->name, b->name);
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

static void unite(struct item *sum, const struct item *term)
{
    figures_add(&sum->figures, &term->figures, 1);
    sum->shared |= term->shared;
    if (term->start_ms >= 0 && (sum->start_ms < 0 || term->start_ms < sum->start_ms))
        sum->start_ms = term->start_ms;
    if (term->end_ms > sum->end_ms)
        sum->end_ms = term->end_ms;
    if (!sum->label[0])
        TEXT_COPY(sum->label, term->label);
    if (!sum->note[0])
        TEXT_COPY(sum->note, term->note);
}

static void settle(struct items *items, bool adds)
{
    if (!items->count)
        return;
    qsort(items->items, items->count, sizeof *items->items, compare_items);
    struct item *last = items->items;
    for (struct item *item = last + 1; item < items->items + items->count; item++) {
        if (compare_keys(last, item) != 0) {
            if (++last != item)
                *last = *item;
        } else if (adds) {
            unite(last, item);
        }
    }
    items->count = (size_t)(last - items->items) + 1;
}

void items_keep_latest(struct items *items)
{
    settle(items, false);
}

void items_add_up(struct items *items)
{
    settle(items, true);
}

void items_total(const struct items *items, struct figures *sum)
{
    for (size_t i = 0; i < items->count; i++) {
        const struct item *item = &items->items[i];
        if (item->kind == ITEM_WHOLE) {
            figures_add(sum, &item->figures, 1);
        } else if (item->kind != ITEM_STEP) {
            for (uint64_t left = item->figures.known & FROM_DEVICES; left; left &= left - 1) {
                unsigned figure = (unsigned)__builtin_ctzll(left);
                figures_put(sum, figure, item->figures.values[figure]);
            }
        }
    }
}

void items_write(const struct items *items, struct bytes *bytes)
{
    bytes->failed |= items->failed;
    for (size_t i = 0; i < items->count; i++) {
        const struct item *item = &items->items[i];
        bytes_put_number(bytes, item->kind << 1 | item->shared);
        bytes_put_text(bytes, item->name);
        bytes_put_text(bytes, item->host);
        bytes_put_text(bytes, item->label);
        bytes_put_text(bytes, item->note);
        bytes_put_number(bytes, item->sequence);
        bytes_put_number(bytes, item->start_ms);
        bytes_put_number(bytes, item->end_ms);
        bytes_put_number(bytes, item->mem_total_bytes);
        figures_write(&item->figures, bytes);
    }
}

void items_read(struct items *items, struct reader *reader)
{
    while (reader_has_more(reader)) {
        unsigned head = (unsigned)reader_number(reader);
        struct item *item = items_add(items, head >> 1, "");
        item->shared = head & 1;
        reader_text(reader, item->name, sizeof item->name);
        reader_text(reader, item->host, sizeof item->host);
        reader_text(reader, item->label, sizeof item->label);
        reader_text(reader, item->note, sizeof item->note);
        item->sequence = (int64_t)reader_number(reader);
        item->start_ms = (int64_t)reader_number(reader);
        item->end_ms = (int64_t)reader_number(reader);
        item->mem_total_bytes = (int64_t)reader_number(reader);
        figures_read(&item->figures, reader);
    }
    reader->bad |= items->failed;
}

void items_clear(struct items *items)
{
    free(items->items);
    items->items = NULL;
    items->count = 0;
    items->failed = false;
}
