#include "format/perun/wire.h"

#include <stdlib.h>
#include <string.h>

#define MOST_TEXT_BYTES (1U << 24)

struct header {
    struct perun_array payload; /* or a value */
    uint32_t name_bytes, text_bytes;
    uint32_t children;
    uint8_t role, type, is_array, unused;
};

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than PERUN_MOST_DEPTH */
void perun_wire_write(const struct perun_item *item, FILE *out)
{
    const char *text = item->type == PERUN_TEXT ? item->text : "";
    struct header header = {.name_bytes = (uint32_t)strlen(item->name) + 1,
                            .text_bytes = (uint32_t)strlen(text) + 1,
                            .role = (uint8_t)item->role,
                            .type = (uint8_t)item->type,
                            .is_array = item->is_array};
    if (item->type != PERUN_TEXT)
        header.payload = item->is_array ? item->array : (struct perun_array){item->value.whole};
    for (const struct perun_item *child = item->first; child; child = child->next)
        header.children++;
    fwrite_unlocked(&header, sizeof header, 1, out);
    fwrite_unlocked(item->name, header.name_bytes, 1, out);
    fwrite_unlocked(text, header.text_bytes, 1, out);
    for (const struct perun_item *child = item->first; child; child = child->next)
        perun_wire_write(child, out);
}

static const char *read_text(struct perun_tree *tree, FILE *in, size_t size)
{
    char *text = size && size <= MOST_TEXT_BYTES ? malloc(size) : NULL;
    bool whole = text && fread_unlocked(text, size, 1, in) == 1 && !text[size - 1];
    const char *kept = !whole ? NULL : text[0] ? perun_keep_text(tree, text) : "";
    free(text);
    return kept;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than PERUN_MOST_DEPTH */
static struct perun_item *read_item(struct perun_tree *tree, struct perun_item *parent, FILE *in,
                                    int depth)
{
    struct header header;
    if (depth > PERUN_MOST_DEPTH || fread_unlocked(&header, sizeof header, 1, in) != 1 ||
        header.role > PERUN_DATASET || header.type >= PERUN_TYPES)
        return NULL;
    struct perun_item read = {
        .role = header.role, .type = header.type, .is_array = header.is_array};
    if (!(read.name = read_text(tree, in, header.name_bytes)) ||
        !(read.text = read_text(tree, in, header.text_bytes)))
        return NULL;
    if (read.type != PERUN_TEXT && read.is_array)
        read.array = header.payload;
    else if (read.type != PERUN_TEXT)
        read.value.whole = header.payload.offset;
    struct perun_item *item = perun_adopt(tree, parent, &read);
    for (uint32_t i = 0; i < header.children; i++) {
        if (!read_item(tree, item, in, depth + 1))
            return NULL;
    }
    return tree->failure ? NULL : item;
}

struct perun_item *perun_wire_read(struct perun_tree *tree, FILE *in)
{
    return read_item(tree, NULL, in, 0);
}
