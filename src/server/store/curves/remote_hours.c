#include "server/store/curves/remote_hours.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/store/squeeze.h"

/* After an hour's end, since the last hour's power would otherwise cost a query for each node. */
#define KEPT_HERE_S HOUR_S
#define THIS_HOUR " WHERE node = ?1 AND part = ?2 AND hour_s = ?3"
#define KEY_OF(hour) INT((hour)->node), INT((hour)->part), INT((hour)->hour_s)

size_t store_find_due_hours(struct store *store, int64_t *hour_s, int64_t now_s,
                            struct remote_hour **hours)
{
    size_t count = 0;
    *hours = NULL;
    *hour_s = DB_NUMBER(
        store->db, STORE_UNKNOWN,
        "SELECT min(hour_s) FROM curve_hours WHERE thinned = 0 AND hour_s > ? AND hour_s <= ?",
        INT(*hour_s), INT(now_s - HOUR_S - KEPT_HERE_S));
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT h.node, h.part, s.sends, s.sent_s FROM curve_hours h LEFT JOIN remote_sends s ON "
        "s.node = h.node AND s.part = h.part AND s.hour_s = h.hour_s WHERE h.thinned = 0 AND "
        "h.hour_s = ? AND coalesce(s.wake_s, 0) <= ?",
        INT(*hour_s), INT(now_s));
    while (db_next(rows)) {
        struct remote_hour *hour = STORE_ADD(store, *hours, count);
        if (hour)
            *hour = (struct remote_hour){db_int(rows, 0), db_int(rows, 1), *hour_s, db_int(rows, 2),
                                         db_int(rows, 3)};
    }
    return count;
}

/* After a backup is restored its keys are given out again, so they alone would not do. */
static void make_label(struct remote_content *content, const struct remote_hour *hour,
                       int64_t start_ms)
{
    uint64_t hash = text_hash(text_hash((uint64_t)start_ms, content->cluster), content->node);
    snprintf(content->label, sizeof content->label, "%" PRId64 "_%" PRId64 "_%08" PRIx32,
             hour->node, hour->part, (uint32_t)text_hash(hash, content->job));
}

bool store_load_remote_hour(struct store *store, const struct remote_hour *hour,
                            struct remote_content *content)
{
    *content = (struct remote_content){0};
    struct rows *rows = DB_QUERY(
        store->db,
        "SELECT h.body, n.cluster, n.name, p.id, p.start_ms FROM curve_hours h JOIN nodes n ON "
        "n.key = h.node LEFT JOIN parts p ON p.key = h.part WHERE h.node = ? AND h.part = ? AND "
        "h.hour_s = ? AND h.thinned = 0",
        KEY_OF(hour));
    if (!db_next(rows))
        return false;
    struct bytes plain;
    struct reader packed = store_reader(rows, 0), reader = unsqueeze(packed, &plain);
    bytes_put(&content->packed, packed.at, (size_t)(packed.end - packed.at));
    tracks_read(&content->tracks, &reader);
    bytes_clear(&plain);
    DB_COPY(content->cluster, rows, 1);
    DB_COPY(content->node, rows, 2);
    DB_COPY(content->job, rows, 3);
    make_label(content, hour, db_int(rows, 4));
    db_stop(rows);
    /* A damaged hour must not hold up the others. Whoever reads it is told. */
    return !reader.bad;
}

void remote_content_clear(struct remote_content *content)
{
    bytes_clear(&content->packed);
    tracks_clear(&content->tracks);
}

void store_note_sending(struct store *store, const struct remote_hour *hour)
{
    DB_RUN(store->db,
           "INSERT INTO remote_sends VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (node, part, "
           "hour_s) DO UPDATE SET sends = ?4, sent_s = ?5, wake_s = ?6",
           KEY_OF(hour), INT(hour->sends), INT(hour->sent_s), INT(hour->wake_s));
}

static int64_t common_multiple(int64_t a, int64_t b)
{
    int64_t multiple = a;
    while (multiple % b)
        multiple += a;
    return multiple;
}

void store_hand_over(struct store *store, const struct remote_hour *hour,
                     const struct remote_content *content)
{
    struct remote_span span = {"", hour->hour_s, hour->hour_s, 1};
    store_find_remote_span(store, hour->node, hour->part, &span);
    for (size_t i = 0; i < content->tracks.count; i++)
        span.step_s = common_multiple(span.step_s, content->tracks.items[i].step_s);
    DB_RUN(store->db,
           "INSERT INTO remote_spans VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (node, part) "
           "DO UPDATE SET from_s = ?4, to_s = ?5, step_s = ?6",
           INT(hour->node), INT(hour->part), TEXT(content->label),
           INT(hour->hour_s < span.from_s ? hour->hour_s : span.from_s),
           INT(hour->hour_s < span.to_s ? span.to_s : hour->hour_s + HOUR_S), INT(span.step_s));
    DB_RUN(store->db, "DELETE FROM curve_hours" THIS_HOUR " AND body = ?4", KEY_OF(hour),
           store_blob(store, &content->packed));
    DB_RUN(store->db, "DELETE FROM remote_sends" THIS_HOUR, KEY_OF(hour));
}

void store_wake_hours(struct store *store)
{
    DB_RUN(store->db, "UPDATE remote_sends SET wake_s = 0 WHERE wake_s > ?", INT(0));
}

int64_t store_count_stuck_hours(struct store *store)
{
    DB_RUN(store->db,
           "DELETE FROM remote_sends WHERE NOT EXISTS (SELECT 1 FROM curve_hours h WHERE "
           "h.node = remote_sends.node AND h.part = remote_sends.part AND "
           "h.hour_s = remote_sends.hour_s AND h.thinned = ?)",
           INT(0));
    return DB_NUMBER(store->db, 0, "SELECT count(*) FROM remote_sends WHERE sends > ?", INT(1));
}

bool store_find_remote_span(struct store *store, int64_t node, int64_t part,
                            struct remote_span *span)
{
    struct rows *rows =
        DB_QUERY(store->db,
                 "SELECT from_s, to_s, step_s, label FROM remote_spans WHERE node = ? AND part = ?",
                 INT(node), INT(part));
    if (!db_next(rows))
        return false;
    *span = (struct remote_span){"", db_int(rows, 0), db_int(rows, 1), db_int(rows, 2)};
    DB_COPY(span->label, rows, 3);
    db_stop(rows);
    return true;
}

int64_t store_next_local_hour_s(struct store *store, int64_t node, int64_t part, int64_t from_s)
{
    return DB_NUMBER(store->db, INT64_MAX,
                     "SELECT min(first_s) FROM (SELECT min(hour_s) AS first_s FROM curve_hours "
                     "WHERE node = ?1 AND part = ?2 AND hour_s > ?3 UNION ALL SELECT min(hour_s) "
                     "FROM curve_bundles WHERE node = ?1 AND hour_s > ?3) AS firsts",
                     INT(node), INT(part), INT(from_s - HOUR_S));
}
