/*
 * A message's points are appended as they come, in one bundle for the node and all its jobs. Once
 * their hour is over, those of each part are packed as one.
 */
#include <stdlib.h>

#include "server/store/curves/tracks.h"
#include "server/store/ingest/ingest.h"
#include "server/store/squeeze.h"

#define HOURS_AT_ONCE 64
/* As a bundle's part: it has a section for each. An earlier version kept a row for each. */
#define ALL_PARTS INT64_C(-1)

/* Tells the pieces of a split message apart, and a repeated piece from a new one. */
static int64_t hash_of(const struct bytes *bytes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes->size; i++)
        hash = (hash ^ bytes->data[i]) * UINT64_C(0x100000001b3);
    return (int64_t)(hash >> 17);
}

/* The first hour from this one on that a series touches, or STORE_UNKNOWN. */
static int64_t next_hour_s(const struct ledger_series *curves, size_t count, int64_t from_s)
{
    int64_t next_s = STORE_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        int64_t start_s = floor_to((int64_t)curves[i].start_s, HOUR_S);
        start_s = start_s > from_s ? start_s : from_s;
        if (start_s < (int64_t)(curves[i].start_s + curves[i].value_count * curves[i].step_s) &&
            (next_s < 0 || start_s < next_s))
            next_s = start_s;
    }
    return next_s;
}

static struct bundle *find_bundle(struct bundles *bundles, int64_t hour_s)
{
    for (size_t i = 0; i < bundles->count; i++) {
        if (bundles->items[i].hour_s == hour_s)
            return &bundles->items[i];
    }
    struct bundle *bundle = ARRAY_ADD(bundles->items, bundles->count);
    if (bundle)
        bundle->hour_s = hour_s;
    return bundle;
}

void ingest_curves(const struct ingest *ingest, int64_t part, const struct ledger_series *curves,
                   size_t count)
{
    for (int64_t hour_s = 0; (hour_s = next_hour_s(curves, count, hour_s)) >= 0; hour_s += HOUR_S) {
        struct bundle *bundle = find_bundle(ingest->bundles, hour_s);
        struct bytes bytes = {0};
        if (!bundle) {
            store_no_memory(ingest->store);
            return;
        }
        for (size_t i = 0; i < count; i++)
            tracks_write_series(&curves[i], hour_s, &bytes);
        bytes_put_number(&bundle->body, part);
        bytes_put_section(&bundle->body, &bytes);
        bytes_clear(&bytes);
    }
}

void ingest_save_curves(const struct ingest *ingest)
{
    for (size_t i = 0; i < ingest->bundles->count; i++) {
        struct bundle *bundle = &ingest->bundles->items[i];
        DB_RUN(ingest->store->db,
               "INSERT INTO curve_bundles (node, part, hour_s, epoch, sequence, hash, body) "
               "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
               INT(ingest->node), INT(ALL_PARTS), INT(bundle->hour_s), INT(ingest->epoch),
               INT(ingest->sequence), INT(hash_of(&bundle->body)),
               store_blob(ingest->store, &bundle->body));
        bytes_clear(&bundle->body);
    }
    free(ingest->bundles->items);
}

struct hour_key {
    int64_t node, part, hour_s;
};

/* What the bundles of a node's hour hold: by part, and the latest first. */
struct pieces {
    struct piece {
        int64_t part, epoch, sequence;
        size_t at, size; /* among the bytes */
    } * items;
    size_t count;
    struct bytes bytes;
};

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->part != b->part)
        return a->part < b->part ? -1 : 1;
    return is_later(b->epoch, b->sequence, a->epoch, a->sequence) -
           is_later(a->epoch, a->sequence, b->epoch, b->sequence);
}

static void load_pieces(struct store *store, const struct hour_key *key, struct pieces *pieces)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT part, epoch, sequence, body FROM curve_bundles WHERE node = ? AND hour_s = ?",
        INT(key->node), INT(key->hour_s));
    while (db_next(rows)) {
        struct reader reader = store_reader(rows, 3);
        bool has_sections = db_int(rows, 0) == ALL_PARTS;
        while (reader_has_more(&reader)) {
            int64_t part = has_sections ? (int64_t)reader_number(&reader) : db_int(rows, 0);
            struct reader body = has_sections ? reader_section(&reader) : reader;
            reader.at = body.end;
            if (key->part != ALL_PARTS && key->part != part)
                continue;
            struct piece *piece = ARRAY_ADD(pieces->items, pieces->count);
            pieces->bytes.failed |= !piece;
            if (!piece)
                break;
            *piece = (struct piece){part, db_int(rows, 1), db_int(rows, 2), pieces->bytes.size,
                                    (size_t)(body.end - body.at)};
            bytes_put(&pieces->bytes, body.at, piece->size);
        }
        store_check(store, &reader);
    }
    if (pieces->bytes.failed) {
        store_no_memory(store);
        pieces->count = 0;
    }
    if (pieces->count)
        qsort(pieces->items, pieces->count, sizeof *pieces->items, compare_pieces);
}

static void clear_pieces(struct pieces *pieces)
{
    free(pieces->items);
    bytes_clear(&pieces->bytes);
}

struct hour {
    struct hour_key key;
    int64_t epoch, sequence; /* the latest that it holds */
    struct tracks tracks;
};

static void read_tracks(struct store *store, struct hour *hour, int64_t epoch, int64_t sequence,
                        struct reader reader)
{
    if (is_later(epoch, sequence, hour->epoch, hour->sequence)) {
        hour->epoch = epoch;
        hour->sequence = sequence;
    }
    tracks_read(&hour->tracks, &reader);
    store_check(store, &reader);
}

/* Reads the part's pieces from `at` on that are later than a stamp; returns where that ends. */
static size_t read_later(struct store *store, struct hour *hour, const struct pieces *pieces,
                         size_t at, int64_t epoch, int64_t sequence)
{
    for (; at < pieces->count; at++) {
        const struct piece *piece = &pieces->items[at];
        if (piece->part != hour->key.part ||
            !is_later(piece->epoch, piece->sequence, epoch, sequence))
            break;
        const uint8_t *data = bytes_reader(&pieces->bytes).at + piece->at;
        read_tracks(store, hour, piece->epoch, piece->sequence,
                    (struct reader){data, data + piece->size});
    }
    return at;
}

/* What is packed already takes its turn among the pieces. Returns where the next part's begin. */
static size_t load_hour(struct store *store, struct hour *hour, const struct pieces *pieces,
                        size_t at)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT epoch, sequence, body FROM curve_hours WHERE node = ? AND part = ? AND hour_s = ?",
        INT(hour->key.node), INT(hour->key.part), INT(hour->key.hour_s));
    while (db_next(rows)) {
        struct bytes plain;
        at = read_later(store, hour, pieces, at, db_int(rows, 0), db_int(rows, 1));
        read_tracks(store, hour, db_int(rows, 0), db_int(rows, 1),
                    unsqueeze(store_reader(rows, 2), &plain));
        bytes_clear(&plain);
    }
    return read_later(store, hour, pieces, at, INT64_MIN, INT64_MIN);
}

static void delete_hour(struct store *store, const struct hour_key *key)
{
    DB_RUN(store->db, "DELETE FROM curve_hours WHERE node = ? AND part = ? AND hour_s = ?",
           INT(key->node), INT(key->part), INT(key->hour_s));
}

/* Clears the hour. */
static void save_hour(struct store *store, struct hour *hour, bool thins)
{
    const struct hour_key *key = &hour->key;
    struct bytes bytes = {0};
    if (thins) {
        struct plot plot = {key->hour_s, CURVE_THIN_STEP_S, HOUR_S / CURVE_THIN_STEP_S};
        tracks_fold(&hour->tracks, key->hour_s, &plot);
        tracks_write_plot(&plot, &bytes);
        plot_clear(&plot);
    } else {
        tracks_write(&hour->tracks, &bytes);
    }
    squeeze(store, &bytes);
    delete_hour(store, key);
    DB_RUN(store->db, "INSERT INTO curve_hours VALUES (?, ?, ?, ?, ?, ?, ?)", INT(key->node),
           INT(key->part), INT(key->hour_s), INT(thins), INT(hour->epoch), INT(hour->sequence),
           store_blob(store, &bytes));
    bytes_clear(&bytes);
    tracks_clear(&hour->tracks);
}

void store_read_curves(struct store *store, int64_t node, int64_t part, struct plot *plot)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT hour_s FROM curve_hours WHERE node = ?1 AND part = ?2 AND hour_s > ?3 AND "
        "hour_s < ?4 UNION SELECT hour_s FROM curve_bundles WHERE node = ?1 AND hour_s > ?3 AND "
        "hour_s < ?4",
        INT(node), INT(part), INT(plot->from_s - HOUR_S),
        INT(plot->from_s + (int64_t)plot->count * plot->step_s));
    while (db_next(rows)) {
        struct hour hour = {{node, part, db_int(rows, 0)}};
        struct pieces pieces = {0};
        load_pieces(store, &hour.key, &pieces);
        load_hour(store, &hour, &pieces, 0);
        tracks_fold(&hour.tracks, hour.key.hour_s, plot);
        tracks_clear(&hour.tracks);
        clear_pieces(&pieces);
    }
    if (plot->failed)
        store_no_memory(store);
}

static bool first_key(struct rows *rows, struct hour_key *key)
{
    if (!db_next(rows))
        return false;
    *key = (struct hour_key){db_int(rows, 0), db_int(rows, 1), db_int(rows, 2)};
    db_stop(rows);
    return true;
}

/* Nodes go in the order of their bundles, so that those which share pages are freed together. */
bool store_pack_curves(struct store *store, int64_t before_s)
{
    for (int work = 0; work < HOURS_AT_ONCE; work++) {
        struct hour_key key;
        struct pieces pieces = {0};
        if (!first_key(DB_QUERY(store->db,
                                "SELECT node, part, hour_s FROM curve_bundles WHERE hour_s <= ? "
                                "ORDER BY hour_s, key LIMIT 1",
                                INT(before_s - HOUR_S)),
                       &key))
            return false;
        key.part = ALL_PARTS;
        load_pieces(store, &key, &pieces);
        for (size_t at = 0; at < pieces.count; work++) {
            struct hour hour = {{key.node, pieces.items[at].part, key.hour_s}};
            at = load_hour(store, &hour, &pieces, at);
            save_hour(store, &hour, false);
        }
        DB_RUN(store->db, "DELETE FROM curve_bundles WHERE node = ? AND hour_s = ?", INT(key.node),
               INT(key.hour_s));
        clear_pieces(&pieces);
    }
    return true;
}

static bool find_old(struct store *store, bool thinned, int64_t before_s, struct hour_key *key)
{
    return first_key(DB_QUERY(store->db,
                              "SELECT node, part, hour_s FROM curve_hours WHERE thinned = ? AND "
                              "hour_s <= ? LIMIT 1",
                              INT(thinned), INT(before_s - HOUR_S)),
                     key);
}

bool store_thin_curves(struct store *store, int64_t before_s)
{
    struct hour_key key;
    int count = 0;
    for (; count < HOURS_AT_ONCE && find_old(store, false, before_s, &key); count++) {
        struct hour hour = {key};
        load_hour(store, &hour, &(struct pieces){0}, 0);
        save_hour(store, &hour, true);
    }
    return count == HOURS_AT_ONCE;
}

bool store_drop_curves(struct store *store, int64_t before_s)
{
    struct hour_key key;
    int count = 0;
    for (; count < HOURS_AT_ONCE &&
           (find_old(store, true, before_s, &key) || find_old(store, false, before_s, &key));
         count++)
        delete_hour(store, &key);
    return count == HOURS_AT_ONCE;
}
