#include "server/store/stacks.h"

#include <string.h>

#include "server/store/internal.h"
#include "server/store/squeeze.h"

void store_put_stacks(struct store *store, int64_t part, int64_t epoch, int64_t sequence,
                      const struct ledger_stacks *stacks)
{
    const struct stack_facts *facts = &stacks->facts;
    const uint64_t heading[] = {facts->samples, facts->lost,          facts->period_us,
                                facts->basis,   facts->misses_kernel, facts->incomplete};
    struct bytes bytes = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(heading); i++)
        bytes_put_number(&bytes, heading[i]);
    for (size_t i = 0; i < stacks->frame_count; i++) {
        const struct ledger_frame *frame = &stacks->frames[i];
        bytes_put_number(&bytes, frame->parent);
        bytes_put_text(&bytes, frame->name);
        bytes_put_number(&bytes, frame->own.cpu_us);
        bytes_put_number(&bytes, frame->own.uj);
    }
    squeeze(store, &bytes);
    DB_RUN(store->db,
           "INSERT INTO stacks VALUES (?, ?, ?, ?, ?) ON CONFLICT (part, since_ms) DO UPDATE SET "
           "epoch = excluded.epoch, sequence = excluded.sequence, body = excluded.body "
           "WHERE excluded.epoch > stacks.epoch OR "
           "(excluded.epoch = stacks.epoch AND excluded.sequence > stacks.sequence)",
           INT(part), INT(stacks->since_ms), INT(epoch), INT(sequence), store_blob(store, &bytes));
    bytes_clear(&bytes);
}

static uint64_t next_number(struct reader *reader)
{
    return (uint64_t)reader_number(reader);
}

static void add_body(struct reader *reader, struct stack_tree *tree)
{
    struct stack_facts facts = {0};
    facts.samples = next_number(reader);
    facts.lost = next_number(reader);
    facts.period_us = next_number(reader);
    facts.basis = (enum basis)(next_number(reader) % (BASIS_MODELLED + 1));
    facts.misses_kernel = next_number(reader);
    facts.incomplete = next_number(reader);
    stack_facts_add(&tree->facts, &facts);
    uint32_t frames[LEDGER_MAX_FRAMES + 1] = {STACK_ROOT};
    for (size_t count = 1; reader_has_more(reader); count++) {
        struct ledger_frame frame = {next_number(reader)};
        reader_text(reader, frame.name, sizeof frame.name);
        frame.own.cpu_us = next_number(reader);
        frame.own.uj = next_number(reader);
        reader->bad |= count == ARRAY_LENGTH(frames) || frame.parent >= count;
        if (!reader->bad)
            frames[count] = stack_tree_add(tree, frames[frame.parent], frame.name, frame.own);
    }
}

static void add_part(struct store *store, int64_t part, struct stack_tree *tree)
{
    struct rows *rows =
        DB_QUERY(store->db, "SELECT body FROM stacks WHERE part = ? ORDER BY since_ms", INT(part));
    while (db_next(rows)) {
        struct bytes plain;
        struct reader reader = unsqueeze(store_reader(rows, 0), &plain);
        add_body(&reader, tree);
        store_check(store, &reader);
        bytes_clear(&plain);
    }
}

void store_read_stacks(struct store *store, int64_t job, const struct text_list *nodes,
                       struct stack_tree *tree)
{
    struct rows *rows =
        DB_QUERY(store->db,
                 "SELECT p.key, p.node, n.name FROM parts p JOIN nodes n ON n.key = p.node "
                 "WHERE p.job = ? AND EXISTS (SELECT 1 FROM stacks s WHERE s.part = p.key) "
                 "ORDER BY p.node, p.start_ms",
                 INT(job));
    for (int64_t counted = 0; db_next(rows);) {
        int64_t node = db_int(rows, 1);
        bool is_wanted = !nodes->count;
        for (size_t i = 0; !is_wanted && i < nodes->count; i++)
            is_wanted = strcmp(nodes->items[i], db_text(rows, 2)) == 0;
        if (!is_wanted)
            continue;
        add_part(store, db_int(rows, 0), tree);
        tree->facts.hosts += node != counted;
        counted = node;
    }
}
