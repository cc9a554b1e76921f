#include "server/store/factors.h"

#include <math.h>

#include "base/clock.h"
#include "server/store/internal.h"

#define QUARTER_NS (QUARTER_S * NS_PER_S)

struct factor_day {
    double values[DAY_QUARTERS];
    uint8_t final[DAY_QUARTERS];
};

static void load_day(struct store *store, const char *name, int64_t day_s, struct factor_day *day)
{
    for (size_t i = 0; i < DAY_QUARTERS; i++) {
        day->values[i] = NAN;
        day->final[i] = 0;
    }
    struct rows *rows = DB_QUERY(store->db, "SELECT body FROM factors WHERE name = ? AND day_s = ?",
                                 TEXT(name), INT(day_s));
    while (db_next(rows)) {
        struct reader reader = store_reader(rows, 0);
        reader_get(&reader, day, sizeof *day);
        store_check(store, &reader);
    }
}

static void put_quarter(struct factor_day *day, size_t index, int64_t from_ns,
                        const struct step_series *series, bool final)
{
    struct weighing sum = {0};
    step_series_weigh(series, from_ns, from_ns + QUARTER_NS, 1, NULL, NULL, &sum);
    final &= sum.covered > 1 - 1e-9;
    if (sum.covered > 0 && isfinite(sum.weighted) && (final || !day->final[index])) {
        day->values[index] = sum.weighted / sum.covered;
        day->final[index] = final;
    }
}

void store_put_factors(struct store *store, const char *name, const struct step_series *series,
                       bool final)
{
    for (int64_t day_s = 0; day_s < LAST_TIME_S; day_s += DAY_S) {
        size_t next = step_series_find(series, day_s * NS_PER_S);
        if (next == series->count || series->steps[next].begin_ns / NS_PER_S >= LAST_TIME_S)
            break;
        if (series->steps[next].begin_ns / NS_PER_S > day_s)
            day_s = floor_to(series->steps[next].begin_ns / NS_PER_S, DAY_S);
        struct factor_day day;
        load_day(store, name, day_s, &day);
        for (size_t i = 0; i < DAY_QUARTERS; i++)
            put_quarter(&day, i, day_s * NS_PER_S + (int64_t)i * QUARTER_NS, series, final);
        DB_RUN(store->db,
               "INSERT INTO factors VALUES (?1, ?2, ?3) ON CONFLICT (name, day_s) "
               "DO UPDATE SET body = ?3",
               TEXT(name), INT(day_s), BLOB(&day, sizeof day));
    }
}

void store_clear_factors(struct store *store, const char *name)
{
    DB_RUN(store->db, "DELETE FROM factors WHERE name = ?", TEXT(name));
}

void store_missing_factors(struct store *store, const char *name, int64_t from_s, int64_t to_s,
                           struct step_series *missing)
{
    *missing = (struct step_series){0};
    struct factor_day day;
    struct step *last = NULL;
    from_s = ceil_to(from_s > 0 ? from_s : 0, QUARTER_S);
    for (int64_t at_s = from_s; at_s + QUARTER_S <= to_s && at_s < LAST_TIME_S; at_s += QUARTER_S) {
        if (at_s == from_s || at_s % DAY_S == 0)
            load_day(store, name, floor_to(at_s, DAY_S), &day);
        if (day.final[at_s % DAY_S / QUARTER_S])
            continue;
        if (!last || last->end_ns != at_s * NS_PER_S) {
            if (!(last = STORE_ADD(store, missing->steps, missing->count)))
                return;
            *last = (struct step){at_s * NS_PER_S, 0, NAN};
        }
        last->end_ns = (at_s + QUARTER_S) * NS_PER_S;
    }
}

void store_get_factors(struct store *store, const char *name, int64_t day_s,
                       double values[DAY_QUARTERS])
{
    struct factor_day day;
    load_day(store, name, day_s, &day);
    for (size_t i = 0; i < DAY_QUARTERS; i++)
        values[i] = day.values[i];
}

int64_t store_latest_factor(struct store *store, const char *name, int64_t now_s, double *value)
{
    for (int64_t day_s = now_s + 1;;) {
        day_s = DB_NUMBER(store->db, STORE_UNKNOWN,
                          "SELECT max(day_s) FROM factors WHERE name = ? AND day_s < ?", TEXT(name),
                          INT(day_s));
        if (day_s < 0)
            return STORE_UNKNOWN;
        struct factor_day day;
        load_day(store, name, day_s, &day);
        for (int64_t i = DAY_QUARTERS - 1; i >= 0; i--) {
            if (day_s + i * QUARTER_S <= now_s && !isnan(day.values[i])) {
                *value = day.values[i];
                return day_s + i * QUARTER_S;
            }
        }
    }
}
