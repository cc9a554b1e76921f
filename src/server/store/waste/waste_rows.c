#include "server/store/waste/waste_rows.h"

#include <stdlib.h>

/* A quarter hour of any one job stays far below it. */
#define MOST_MJ 1e17

void job_stakes_write(const struct job_stakes *stakes, struct bytes *bytes)
{
    bytes_put_number(bytes, stakes->kinds);
    bytes_put_number(bytes, stakes->measured);
    bytes_put_number(bytes, stakes->modelled);
    bytes_put(bytes, &stakes->energy_j, sizeof stakes->energy_j);
    for (int kind = 0; kind < ADVICE_KINDS; kind++) {
        if (stakes->measured >> kind & 1)
            bytes_put(bytes, &stakes->shares[kind], sizeof *stakes->shares);
    }
}

void job_stakes_read(struct job_stakes *stakes, struct reader *reader)
{
    *stakes = (struct job_stakes){(unsigned)reader_number(reader)};
    stakes->measured = (unsigned)reader_number(reader);
    stakes->modelled = (unsigned)reader_number(reader);
    reader->bad |= (stakes->kinds | stakes->measured) >> ADVICE_KINDS;
    reader_get(reader, &stakes->energy_j, sizeof stakes->energy_j);
    for (int kind = 0; kind < ADVICE_KINDS; kind++) {
        if (stakes->measured >> kind & 1)
            reader_get(reader, &stakes->shares[kind], sizeof *stakes->shares);
    }
}

struct posting {
    struct store *store;
    int64_t subject;
    struct waste_changes *changes;
};

static void change(const struct posting *posting, int64_t at_s, int64_t series, double value)
{
    int64_t day_s = floor_to(at_s, DAY_S), whole = llround(figure_clamp(value, -MOST_MJ, MOST_MJ));
    int64_t quarter = series < SERIES_ENERGY ? 0 : (at_s - day_s) / QUARTER_S;
    if (!whole)
        return;
    struct waste_change *slot =
        STORE_ADD(posting->store, posting->changes->items, posting->changes->count);
    if (slot)
        *slot = (struct waste_change){
            posting->subject, day_s, {series * DAY_QUARTERS + quarter, whole}};
}

void waste_post(struct store *store, int64_t subject, int64_t end_s, struct reader blob, int sign,
                struct waste_changes *changes)
{
    struct posting posting = {store, subject, changes};
    struct job_stakes stakes;
    job_stakes_read(&stakes, &blob);
    change(&posting, end_s, SERIES_JOBS + stakes.kinds + ((int64_t)stakes.measured << MOST_KINDS),
           sign);
    /* Bounds only rise: one that is too high costs a look at a day's jobs. */
    double all_mj = 0;
    for (int kind = 0; sign > 0 && kind < ADVICE_KINDS; kind++) {
        double mj = ceil(1000 * stakes.shares[kind] * stakes.energy_j);
        change(&posting, end_s, SERIES_BOUND + kind, mj);
        all_mj += mj;
    }
    change(&posting, end_s, SERIES_BOUND_OF_ALL, all_mj);
    for (int64_t start_s = 0; reader_has_more(&blob);) {
        start_s += (int64_t)reader_number(&blob) * QUARTER_S;
        double mj = (double)reader_number(&blob);
        for (unsigned left = stakes.measured; left; left &= left - 1) {
            int kind = __builtin_ctz(left);
            change(&posting, start_s, SERIES_ENERGY + 2 * kind + (stakes.modelled >> kind & 1),
                   sign * stakes.shares[kind] * mj);
        }
    }
    store_check(store, &blob);
}

static int compare_changes(const void *left, const void *right)
{
    const struct waste_change *a = left, *b = right;
    if (a->subject != b->subject)
        return a->subject < b->subject ? -1 : 1;
    if (a->day_s != b->day_s)
        return a->day_s < b->day_s ? -1 : 1;
    return (a->cell.place > b->cell.place) - (a->cell.place < b->cell.place);
}

struct writer {
    struct bytes bytes;
    int64_t written_place;
    struct cell open;
};

/* Places never fall. */
static void write_cell(struct writer *writer, struct cell cell)
{
    struct cell *open = &writer->open;
    if (cell.place != open->place) {
        if (open->value) {
            bytes_put_number(&writer->bytes, open->place - writer->written_place);
            bytes_put_number(&writer->bytes, open->value);
            writer->written_place = open->place;
        }
        *open = cell;
    } else if (cell.place / DAY_QUARTERS >= SERIES_ENERGY) {
        open->value = (int64_t)((uint64_t)open->value + (uint64_t)cell.value);
    } else if (cell.value > open->value) {
        open->value = cell.value;
    }
}

static void write_day(struct store *store, const struct waste_change *changes, size_t count)
{
    struct writer writer = {0};
    size_t at = 0;
    struct rows *rows =
        DB_QUERY(store->db, "SELECT body FROM waste_days WHERE subject = ? AND day_s = ?",
                 INT(changes->subject), INT(changes->day_s));
    while (db_next(rows)) {
        struct reader reader = store_reader(rows, 0);
        for (struct cell cell = {0}; cell_read(&cell, &reader); write_cell(&writer, cell)) {
            while (at < count && changes[at].cell.place < cell.place)
                write_cell(&writer, changes[at++].cell);
        }
        store_check(store, &reader);
    }
    while (at < count)
        write_cell(&writer, changes[at++].cell);
    write_cell(&writer, (struct cell){INT64_MAX});
    if (writer.bytes.size || writer.bytes.failed)
        DB_RUN(store->db,
               "INSERT INTO waste_days VALUES (?1, ?2, ?3) ON CONFLICT (subject, day_s) "
               "DO UPDATE SET body = ?3",
               INT(changes->subject), INT(changes->day_s), store_blob(store, &writer.bytes));
    else
        DB_RUN(store->db, "DELETE FROM waste_days WHERE subject = ? AND day_s = ?",
               INT(changes->subject), INT(changes->day_s));
    bytes_clear(&writer.bytes);
}

void waste_flush(struct store *store, struct waste_changes *changes)
{
    const struct waste_change *items = changes->items;
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *items, compare_changes);
    for (size_t first = 0, end; first < changes->count; first = end) {
        for (end = first + 1; end < changes->count && items[end].subject == items[first].subject &&
                              items[end].day_s == items[first].day_s;)
            end++;
        write_day(store, items + first, end - first);
    }
    free(changes->items);
    *changes = (struct waste_changes){0};
}
