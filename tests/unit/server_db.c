/* What the store relies on in either engine. */
#include <float.h>
#include <string.h>
#include <unistd.h>

#include "store_place.h"
#include "unit.h"

static struct db *with_table(void **state)
{
    struct db *db = ((struct fixture *)*state)->store->db;
    db_begin(db, true);
    db_script(db, "CREATE TABLE t (key INTEGER PRIMARY KEY, i INT, r REAL, s TEXT UNIQUE, b BLOB)");
    assert_int_equal(db_end(db, true, NULL), 0);
    db_begin(db, true);
    return db;
}

static void values_come_back_as_they_were(void **state)
{
    static const int64_t wholes[] = {INT64_MIN, -1, 0, INT64_C(1) << 53 | 1, INT64_MAX, 7};
    static const double reals[] = {DBL_MAX, -DBL_MIN, 0.1, INFINITY, 1e15 + 0.125, 3};
    static const char *const texts[] = {"",
                                        "a'?\\\"$1",
                                        "\xff\xc3(\xed\xa0\x80",
                                        "caf\xc3\xa9\xc3",
                                        "\xf4\x8f\xbf\xbf\xf4\x8f\xbe\x80",
                                        "\xf4\x8f\x80\x80"};
    struct db *db = with_table(state);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        DB_RUN(db, "INSERT INTO t (i, r, s, b) VALUES (?, ?, ?, ?)", INT(wholes[i]), REAL(reals[i]),
               TEXT(texts[i]), BLOB("\0\xff\0\\x", i));
        assert_int_equal(db_new_key(db), i + 1);
    }
    for (size_t i = 0, size; i < ARRAY_LENGTH(texts); i++) {
        struct rows *rows = DB_QUERY(db, "SELECT i, r, s, b FROM t WHERE s = ?", TEXT(texts[i]));
        assert_true(db_next(rows));
        assert_true(db_int(rows, 0) == wholes[i] && db_real(rows, 1) == reals[i]);
        assert_string_equal(db_text(rows, 2), texts[i]);
        assert_memory_equal(db_blob(rows, 3, &size), "\0\xff\0\\x", i);
        assert_int_equal(size, i);
        assert_false(db_next(rows));
    }
    assert_int_equal(db_end(db, true, NULL), 0);
}

static void texts_are_ordered_by_bytes_and_only_ascii_is_folded(void **state)
{
    static const char *const ordered[] = {"18+1", "18_0", "18`", "B", "_", "a", "a b", "\xc3\x89"};
    struct db *db = with_table(state);
    size_t count = ARRAY_LENGTH(ordered);
    while (count)
        DB_RUN(db, "INSERT INTO t (s) VALUES (?)", TEXT(ordered[--count]));
    for (struct rows *rows = db_query(db, "SELECT s FROM t ORDER BY s", NULL, 0); db_next(rows);)
        assert_string_equal(db_text(rows, 0), ordered[count++]);
    assert_int_equal(count, ARRAY_LENGTH(ordered));
    assert_int_equal(
        DB_NUMBER(db, 0, "SELECT count(*) FROM t WHERE lower(s) = lower(?)", TEXT("\xc3\x89")), 1);
    assert_int_equal(db_end(db, true, NULL), 0);
}

static void sums_are_exact_and_nothing_is_null(void **state)
{
    struct db *db = with_table(state);
    assert_int_equal(DB_NUMBER(db, -5, "SELECT sum(i) FROM t WHERE i > ?", INT(0)), -5);
    DB_RUN(db, "INSERT INTO t (i, r) VALUES (?1, ?3), (?2, ?3), (-20000, 1)", INT(INT64_MAX - 1),
           INT(1), REAL(NAN));
    assert_int_equal(DB_NUMBER(db, 0, "SELECT sum(i) FROM t WHERE i > ?", INT(0)), INT64_MAX);
    assert_int_equal(DB_NUMBER(db, 0, "SELECT sum(i) FROM t WHERE i < ?", INT(0)), -20000);
    assert_int_equal(DB_NUMBER(db, 0, "SELECT count(r) FROM t WHERE '?' != ?", TEXT("")), 1);
    struct rows *rows = DB_QUERY(db, "SELECT avg(i) FROM t WHERE i < ?", INT(2));
    assert_true(db_next(rows));
    assert_near(db_real(rows, 0), -9999.5, 1e-9);
    db_stop(rows);
    assert_int_equal(db_end(db, true, NULL), 0);
}

static void a_write_that_nobody_waited_for_still_fails_its_transaction(void **state)
{
    struct db *db = with_table(state);
    for (int bad = 0; bad < 1000; bad += 333) {
        for (int i = 1; i < 1000; i++)
            DB_RUN(db, "INSERT INTO t (key) VALUES (?)", INT(i == bad + 2 ? 1 : i));
        assert_int_equal(db_end(db, true, NULL), bad < 999 ? -EIO : 0);
        db_begin(db, true);
        assert_int_equal(DB_NUMBER(db, -1, "SELECT count(*) FROM t WHERE key > ?", INT(0)),
                         bad < 999 ? 0 : 999);
    }
    assert_int_equal(db_end(db, true, NULL), 0);
}

static struct rows *up_to(struct db *db, int64_t most)
{
    return DB_QUERY(db, "SELECT i FROM t WHERE i <= ?", INT(most));
}

static void a_statement_can_run_within_itself(void **state)
{
    struct db *db = with_table(state);
    for (int i = 1; i <= 5; i++)
        DB_RUN(db, "INSERT INTO t (i) VALUES (?)", INT(i));
    int64_t sum = 0;
    for (struct rows *outer = up_to(db, 5); db_next(outer);) {
        for (struct rows *inner = up_to(db, db_int(outer, 0)); db_next(inner);)
            sum += db_int(inner, 0);
    }
    assert_int_equal(sum, 1 + 3 + 6 + 10 + 15);
    assert_int_equal(db_end(db, true, NULL), 0);
}

static struct rows *text_of(struct db *db, int64_t key)
{
    return DB_QUERY(db, "SELECT s FROM t WHERE key = ?", INT(key));
}

static void check_text(struct db *db, int64_t key, const char *expected)
{
    struct rows *rows = text_of(db, key);
    assert_true(db_next(rows) == (expected != NULL));
    if (!expected)
        return;
    assert_string_equal(db_text(rows, 0), expected);
    db_keep(rows);
}

/* Each check keeps its answer for the next. */
static void a_kept_answer_is_never_stale(void **state)
{
    static const char twice_escaped[] = "\xf4\x8f\xbf\xbf";
    struct db *db = with_table(state);
    db_keep(text_of(db, 1));
    DB_RUN(db, "INSERT INTO t (key, s) VALUES (1, 'a'), (2, ?)", TEXT(twice_escaped));
    check_text(db, 1, "a");
    check_text(db, 2, twice_escaped);
    DB_RUN(db, "UPDATE t SET s = 'b' WHERE key = ?", INT(1));
    check_text(db, 2, twice_escaped);
    check_text(db, 1, "b");
    db_keep(up_to(db, 1));
    DB_RUN(db, "UPDATE t SET i = 1 WHERE key = ?", INT(2));
    assert_int_equal(db_first_int(up_to(db, 1), 0), 1);
    DB_RUN(db, "UPDATE t SET s = 'c' WHERE i = ?", INT(1));
    check_text(db, 2, "c");
    db_script(db, "WITH w AS (SELECT 1) UPDATE t SET s = 'd' WHERE key = 2");
    check_text(db, 2, "d");
    struct rows *early = text_of(db, 2);
    DB_RUN(db, "DELETE FROM t WHERE key = ?", INT(2));
    db_keep(early);
    check_text(db, 2, NULL);
    check_text(db, 1, "b");
    for (int64_t key = 3; key < 1000; key++)
        db_keep(text_of(db, key));
    check_text(db, 1, "b");
    assert_int_equal(db_end(db, false, NULL), 0);
    check_text(db, 1, NULL);
}

static bool claims_for(struct store *store, int patience_s)
{
    store_begin_reading(store);
    bool is_ours = store_claim(store, "poll", patience_s);
    assert_int_equal(store_commit(store, NULL), 0);
    return is_ours;
}

static bool claims(struct store *store)
{
    return claims_for(store, 600);
}

static void a_silent_holder_loses_its_duty(void **state)
{
    struct fixture *fixture = *state;
    if (!store_is_shared(fixture->store) ||
        !DB_NUMBER(fixture->other->db, 0, "SELECT current_setting('server_version_num')::int >= ?",
                   INT(140000)))
        skip();
    while (!claims_for(fixture->store, 1)) {
    }
    while (!claims(fixture->other))
        usleep(50000);
    store_begin(fixture->store);
    assert_int_equal(store_commit(fixture->store, NULL), -EBUSY);
}

static void whoever_has_lost_a_duty_cannot_write(void **state)
{
    struct fixture *fixture = *state;
    struct db *other = fixture->other->db;
    assert_true(claims(fixture->store));
    if (!store_is_shared(fixture->store))
        skip();
    assert_true(!claims(fixture->other) && claims(fixture->store));
    db_script(other, "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' "
                     "AND classid = 'unit'::regnamespace");
    while (!claims(fixture->other)) {
    }
    store_begin(fixture->store);
    store_set_number(fixture->store, "read", 1);
    assert_int_equal(store_commit(fixture->store, NULL), -EBUSY);
    assert_false(claims(fixture->store));
}

static void a_query_without_end_is_stopped_and_the_next_is_not(void **state)
{
    struct db *db = ((struct fixture *)*state)->store->db;
    struct error err;
    db_begin(db, false);
    db_limit_time(db, (struct time_limit){20000000, -EINVAL, "too long"});
    DB_NUMBER(db, 0,
              "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
              "SELECT 1 FROM n WHERE i = ?",
              INT(2));
    assert_int_equal(db_end(db, true, &err), -EINVAL);
    assert_string_equal(err.text, "too long");
    db_begin(db, false);
    assert_int_equal(DB_NUMBER(db, 0,
                               "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                               "WHERE i < ?) SELECT count(*) FROM n",
                               INT(100000)),
                     100000);
    assert_int_equal(db_end(db, true, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORES(values_come_back_as_they_were),
        WITH_STORES(texts_are_ordered_by_bytes_and_only_ascii_is_folded),
        WITH_STORES(sums_are_exact_and_nothing_is_null),
        WITH_STORES(a_write_that_nobody_waited_for_still_fails_its_transaction),
        WITH_STORES(a_statement_can_run_within_itself),
        WITH_STORES(a_query_without_end_is_stopped_and_the_next_is_not),
        WITH_STORES(a_kept_answer_is_never_stale),
        WITH_STORES(whoever_has_lost_a_duty_cannot_write),
        WITH_STORES(a_silent_holder_loses_its_duty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
