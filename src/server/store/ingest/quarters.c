#include "server/store/ingest/quarters.h"

#include "server/store/ingest/open_row.h"
#include "server/store/squeeze.h"

#define WORK_AT_ONCE 2048 /* quarters folded, and parts looked at */

/* A folded quarter has its numbers as differences from those of the one before, which are short. */
static void shift(struct items *items, const struct items *before, int sign)
{
    for (size_t i = 0; i < items->count && i < before->count; i++) {
        struct item *item = &items->items[i];
        const struct item *old = &before->items[i];
        item->sequence += sign * old->sequence;
        for (uint64_t left = item->figures.known & old->figures.known; left; left &= left - 1) {
            int figure = __builtin_ctzll(left);
            item->figures.values[figure] += sign * old->figures.values[figure];
        }
    }
}

struct place {
    struct store *store;
    int64_t node, part;
    quarter_fn *visit;
    void *self;
};

typedef void plain_fn(const struct place *place, int64_t start_s, int64_t epoch,
                      const struct bytes *items);

static void read_day(const struct place *place, struct reader blob, plain_fn *take)
{
    struct bytes day, plain = {0};
    struct items before = {0};
    struct reader reader = unsqueeze(blob, &day);
    for (int64_t start_s = 0, epoch = 0; reader_has_more(&reader);) {
        struct items items = {0};
        start_s += (int64_t)reader_number(&reader);
        epoch += (int64_t)reader_number(&reader);
        store_read_items(place->store, reader_section(&reader), &items);
        shift(&items, &before, 1);
        plain.size = 0;
        items_write(&items, &plain);
        take(place, start_s, epoch, &plain);
        items_clear(&before);
        before = items;
    }
    if (plain.failed)
        store_no_memory(place->store);
    store_check(place->store, &reader);
    items_clear(&before);
    bytes_clear(&plain);
    bytes_clear(&day);
}

static void give(const struct place *place, int64_t start_s, struct reader reader)
{
    struct items items = {0};
    store_read_items(place->store, reader, &items);
    place->visit(place->self, start_s, &items);
    items_clear(&items);
}

static void give_folded(const struct place *place, int64_t start_s, int64_t epoch,
                        const struct bytes *items)
{
    (void)epoch;
    give(place, start_s, bytes_reader(items));
}

static void give_open(void *self, const struct open_entry *entry)
{
    if (entry->start_s != OPEN_STAMP)
        give(self, entry->start_s, bytes_reader(&entry->body));
}

void quarters_visit(struct store *store, int64_t node, int64_t part, quarter_fn *visit, void *self)
{
    struct place place = {store, node, part, visit, self};
    struct rows *rows =
        DB_QUERY(store->db,
                 "SELECT 1, day_s, body FROM quarter_days WHERE node = ?1 AND part = ?2 UNION ALL "
                 "SELECT 0, start_s, items FROM quarters WHERE node = ?1 AND part = ?2",
                 INT(node), INT(part));
    while (db_next(rows)) {
        if (db_int(rows, 0))
            read_day(&place, store_reader(rows, 2), give_folded);
        else
            give(&place, db_int(rows, 1), store_reader(rows, 2));
    }
    open_row_visit(store, node, part, give_open, &place);
}

void quarters_put(struct store *store, int64_t node, int64_t part, int64_t start_s, int64_t epoch,
                  const struct bytes *items)
{
    DB_RUN(store->db,
           "INSERT INTO quarters VALUES (?1, ?2, ?3, ?4, ?5) "
           "ON CONFLICT (node, part, start_s, epoch) DO UPDATE SET items = ?5",
           INT(node), INT(part), INT(start_s), INT(epoch), store_blob(store, items));
}

static void put_back(const struct place *place, int64_t start_s, int64_t epoch,
                     const struct bytes *items)
{
    quarters_put(place->store, place->node, place->part, start_s, epoch, items);
}

static bool unfold(struct store *store, int64_t node, int64_t part, int64_t day_s)
{
    bool was_folded = false;
    struct rows *rows = DB_QUERY(
        store->db, "SELECT body FROM quarter_days WHERE node = ? AND part = ? AND day_s = ?",
        INT(node), INT(part), INT(day_s));
    for (; db_next(rows); was_folded = true)
        read_day(&(struct place){store, node, part}, store_reader(rows, 0), put_back);
    if (was_folded)
        DB_RUN(store->db, "DELETE FROM quarter_days WHERE node = ? AND part = ? AND day_s = ?",
               INT(node), INT(part), INT(day_s));
    return was_folded;
}

bool quarters_get(struct store *store, int64_t node, int64_t part, int64_t start_s, int64_t epoch,
                  struct items *items)
{
    bool found = false;
    do {
        struct rows *rows = DB_QUERY(
            store->db,
            "SELECT items FROM quarters WHERE node = ? AND part = ? AND start_s = ? AND epoch = ?",
            INT(node), INT(part), INT(start_s), INT(epoch));
        for (; db_next(rows); found = true)
            store_read_items(store, store_reader(rows, 0), items);
    } while (!found && unfold(store, node, part, floor_to(start_s, DAY_S)));
    return found;
}

#define OF_DAY "FROM quarters WHERE node = ? AND part = ? AND start_s >= ? AND start_s < ?"

/* Returns the number of quarters. */
static int fold(struct store *store, int64_t node, int64_t part, int64_t day_s)
{
    unfold(store, node, part, day_s);
    struct bytes day = {0}, coded = {0};
    struct items before = {0};
    int count = 0;
    struct rows *rows =
        DB_QUERY(store->db, "SELECT start_s, epoch, items " OF_DAY " ORDER BY start_s, epoch",
                 INT(node), INT(part), INT(day_s), INT(day_s + DAY_S));
    for (int64_t start_s = 0, epoch = 0; db_next(rows); count++) {
        struct items items = {0};
        store_read_items(store, store_reader(rows, 2), &items);
        bytes_put_number(&day, db_int(rows, 0) - start_s);
        bytes_put_number(&day, db_int(rows, 1) - epoch);
        start_s = db_int(rows, 0);
        epoch = db_int(rows, 1);
        shift(&items, &before, -1);
        coded.size = 0;
        items_write(&items, &coded);
        bytes_put_section(&day, &coded);
        shift(&items, &before, 1);
        items_clear(&before);
        before = items;
    }
    squeeze(store, &day);
    DB_RUN(store->db, "INSERT INTO quarter_days VALUES (?, ?, ?, ?)", INT(node), INT(part),
           INT(day_s), store_blob(store, &day));
    DB_RUN(store->db, "DELETE " OF_DAY, INT(node), INT(part), INT(day_s), INT(day_s + DAY_S));
    items_clear(&before);
    bytes_clear(&coded);
    bytes_clear(&day);
    return count;
}

bool store_fold_quarters(struct store *store, int64_t before_s, struct folding *folding)
{
    for (int work = 0; work < WORK_AT_ONCE; work++) {
        struct rows *rows = DB_QUERY(store->db,
                                     "SELECT node, part, start_s FROM quarters WHERE (node, part) "
                                     ">= (?, ?) ORDER BY node, part, start_s LIMIT 1",
                                     INT(folding->node), INT(folding->part));
        if (!db_next(rows))
            return false;
        *folding = (struct folding){db_int(rows, 0), db_int(rows, 1)};
        int64_t day_s = floor_to(db_int(rows, 2), DAY_S);
        db_stop(rows);
        if (day_s + DAY_S <= before_s)
            work += fold(store, folding->node, folding->part, day_s);
        else
            folding->part++;
    }
    return true;
}
