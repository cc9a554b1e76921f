/* A message's points are appended as they come. Once their hour is over they are packed as one. */
#include <stdlib.h>
#include <zstd.h>

#include "server/store/ingest.h"
#include "server/store/tracks.h"

#define ZSTD_LEVEL 3
#define MOST_UNPACKED_BYTES (256U << 20)
#define HOURS_AT_ONCE 64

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

void ingest_curves(const struct ingest *ingest, int64_t part, const struct ledger_series *curves,
                   size_t count)
{
    for (int64_t hour_s = 0; (hour_s = next_hour_s(curves, count, hour_s)) >= 0; hour_s += HOUR_S) {
        struct bytes bytes = {0};
        for (size_t i = 0; i < count; i++)
            tracks_write_series(&curves[i], hour_s, &bytes);
        DB_RUN(ingest->store->db,
               "INSERT INTO curve_pieces VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
               INT(ingest->node), INT(part), INT(hour_s), INT(ingest->epoch), INT(ingest->sequence),
               INT(hash_of(&bytes)), store_blob(ingest->store, &bytes));
        bytes_clear(&bytes);
    }
}

struct hour {
    struct packing key;
    int64_t epoch, sequence; /* the latest that it holds */
    struct tracks tracks;
};

static void unpack(struct store *store, struct reader packed, struct tracks *tracks)
{
    size_t packed_size = (size_t)(packed.end - packed.at);
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, packed_size);
    uint8_t *data = size < MOST_UNPACKED_BYTES ? malloc(size + 1) : NULL;
    struct reader reader = {.bad = true};
    if (data && ZSTD_decompress(data, size, packed.at, packed_size) == size)
        reader = (struct reader){data, data + size};
    tracks_read(tracks, &reader);
    store_check(store, &reader);
    free(data);
}

static void load_hour(struct store *store, struct hour *hour)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT epoch, sequence, 1, body FROM curve_hours WHERE node = ?1 AND part = ?2 AND "
        "hour_s = ?3 UNION ALL SELECT epoch, sequence, 0, body FROM curve_pieces WHERE node = ?1 "
        "AND part = ?2 AND hour_s = ?3 ORDER BY 1 DESC, 2 DESC",
        INT(hour->key.node), INT(hour->key.part), INT(hour->key.hour_s));
    for (bool first = true; db_next(rows); first = false) {
        struct reader reader = store_reader(rows, 3);
        hour->epoch = first ? db_int(rows, 0) : hour->epoch;
        hour->sequence = first ? db_int(rows, 1) : hour->sequence;
        if (db_int(rows, 2))
            unpack(store, reader, &hour->tracks);
        else
            tracks_read(&hour->tracks, &reader);
        store_check(store, &reader);
    }
}

static void delete_hour(struct store *store, const struct packing *key)
{
    DB_RUN(store->db, "DELETE FROM curve_hours WHERE node = ? AND part = ? AND hour_s = ?",
           INT(key->node), INT(key->part), INT(key->hour_s));
    DB_RUN(store->db, "DELETE FROM curve_pieces WHERE node = ? AND part = ? AND hour_s = ?",
           INT(key->node), INT(key->part), INT(key->hour_s));
}

static void pack_hour(struct store *store, const struct packing *key, bool thins)
{
    struct hour hour = {*key};
    struct bytes bytes = {0};
    load_hour(store, &hour);
    if (thins) {
        struct plot plot = {key->hour_s, CURVE_THIN_STEP_S, HOUR_S / CURVE_THIN_STEP_S};
        tracks_fold(&hour.tracks, key->hour_s, &plot);
        tracks_write_plot(&plot, &bytes);
        plot_clear(&plot);
    } else {
        tracks_write(&hour.tracks, &bytes);
    }
    size_t room = ZSTD_compressBound(bytes.size);
    void *packed = bytes.failed ? NULL : malloc(room);
    size_t size = packed ? ZSTD_compress(packed, room, bytes.data, bytes.size, ZSTD_LEVEL) : 0;
    if (!packed || ZSTD_isError(size))
        store_no_memory(store);
    delete_hour(store, key);
    DB_RUN(store->db, "INSERT INTO curve_hours VALUES (?, ?, ?, ?, ?, ?, ?)", INT(key->node),
           INT(key->part), INT(key->hour_s), INT(thins), INT(hour.epoch), INT(hour.sequence),
           BLOB(packed, size));
    free(packed);
    bytes_clear(&bytes);
    tracks_clear(&hour.tracks);
}

void store_read_curves(struct store *store, int64_t node, int64_t part, struct plot *plot)
{
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT hour_s FROM curve_hours WHERE node = ?1 AND part = ?2 AND hour_s > ?3 AND "
        "hour_s < ?4 UNION SELECT hour_s FROM curve_pieces WHERE node = ?1 AND part = ?2 AND "
        "hour_s > ?3 AND hour_s < ?4",
        INT(node), INT(part), INT(plot->from_s - HOUR_S),
        INT(plot->from_s + (int64_t)plot->count * plot->step_s));
    while (db_next(rows)) {
        struct hour hour = {{node, part, db_int(rows, 0)}};
        load_hour(store, &hour);
        tracks_fold(&hour.tracks, hour.key.hour_s, plot);
        tracks_clear(&hour.tracks);
    }
    if (plot->failed)
        store_no_memory(store);
}

static bool first_key(struct rows *rows, struct packing *key)
{
    if (!db_next(rows))
        return false;
    *key = (struct packing){db_int(rows, 0), db_int(rows, 1), db_int(rows, 2)};
    db_stop(rows);
    return true;
}

bool store_pack_curves(struct store *store, int64_t before_s, struct packing *packing)
{
    for (int work = 0; work < 16 * HOURS_AT_ONCE; work++) {
        if (!first_key(DB_QUERY(store->db,
                                "SELECT node, part, hour_s FROM curve_pieces WHERE (node, part, "
                                "hour_s) >= (?, ?, ?) ORDER BY node, part, hour_s LIMIT 1",
                                INT(packing->node), INT(packing->part), INT(packing->hour_s + 1)),
                       packing))
            return false;
        if (packing->hour_s + HOUR_S <= before_s) {
            pack_hour(store, packing, false);
            work += 15;
        }
    }
    return true;
}

static bool find_old(struct store *store, bool thinned, int64_t before_s, struct packing *key)
{
    return first_key(DB_QUERY(store->db,
                              "SELECT node, part, hour_s FROM curve_hours WHERE thinned = ? AND "
                              "hour_s <= ? LIMIT 1",
                              INT(thinned), INT(before_s - HOUR_S)),
                     key);
}

bool store_thin_curves(struct store *store, int64_t before_s)
{
    struct packing key;
    int count = 0;
    for (; count < HOURS_AT_ONCE && find_old(store, false, before_s, &key); count++)
        pack_hour(store, &key, true);
    return count == HOURS_AT_ONCE;
}

bool store_drop_curves(struct store *store, int64_t before_s)
{
    struct packing key;
    int count = 0;
    for (; count < HOURS_AT_ONCE &&
           (find_old(store, true, before_s, &key) || find_old(store, false, before_s, &key));
         count++)
        delete_hour(store, &key);
    return count == HOURS_AT_ONCE;
}
