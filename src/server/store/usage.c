#include "server/store/rollup.h"
#include "server/store/where.h"

static bool is_among(const struct subject *subjects, size_t count, int64_t key)
{
    while (count && subjects[count - 1].key != key)
        count--;
    return count;
}

/* Appends those whose parents are not there already. */
static size_t add_subjects(struct store *store, enum subject_kind kind, const struct filter *filter,
                           struct subject **subjects, size_t count)
{
    size_t before = count;
    struct where where = {0};
    where_bind(&where,
               "SELECT key, cluster, account, queue, name, parent FROM subjects WHERE kind = ?",
               INT(kind));
    where_filter(&where, filter, false);
    for (struct rows *rows = where_query(store, &where); db_next(rows);) {
        if (is_among(*subjects, before, db_int(rows, 5)))
            continue;
        struct subject *subject = STORE_ADD(store, *subjects, count);
        if (!subject)
            continue;
        subject->key = db_int(rows, 0);
        subject->kind = kind;
        DB_COPY(subject->cluster, rows, 1);
        DB_COPY(subject->account, rows, 2);
        DB_COPY(subject->partition, rows, 3);
        DB_COPY(subject->name, rows, 4);
    }
    return count;
}

size_t store_find_subjects(struct store *store, enum subject_kind kind, const struct filter *filter,
                           struct subject **subjects)
{
    *subjects = NULL;
    size_t count = add_subjects(store, kind, filter, subjects, 0);
    if (kind != SUBJECT_ACCOUNT || !filter->viewer)
        return count;
    struct filter own = *filter;
    char *viewer = (char *)filter->viewer;
    own.names = (struct text_list){&viewer, 1};
    return add_subjects(store, SUBJECT_JOBS, &own, subjects, count);
}

struct walk {
    struct store *store;
    int64_t subject;
    const int64_t *edges_s;
    size_t span, span_count;
    usage_fn *visit;
    void *self;
};

static void move_to(struct walk *walk, int64_t at_s)
{
    while (walk->span + 1 < walk->span_count && walk->edges_s[walk->span + 1] <= at_s)
        walk->span++;
}

static void give(struct walk *walk, struct rows *rows, struct profile *profile, bool is_quarter)
{
    struct figures figures;
    store_read_figures(walk->store, store_reader(rows, 1), &figures);
    if (is_quarter)
        profile_set(profile, 0, &figures);
    walk->visit(walk->self, walk->span, &figures, profile);
}

static void read_quarters(struct walk *walk, int64_t day_s)
{
    int64_t from_s = walk->edges_s[0], to_s = walk->edges_s[walk->span_count];
    struct rows *rows = DB_QUERY(walk->store->db,
                                 "SELECT start_s, figures FROM quarter_sums WHERE subject = ? AND "
                                 "start_s >= ? AND start_s < ? ORDER BY start_s",
                                 INT(walk->subject), INT(day_s > from_s ? day_s : from_s),
                                 INT(day_s + DAY_S < to_s ? day_s + DAY_S : to_s));
    while (db_next(rows)) {
        struct profile profile;
        profile.start_s = db_int(rows, 0);
        profile.count = 1;
        move_to(walk, profile.start_s);
        give(walk, rows, &profile, true);
    }
}

static void read_tally(struct walk walk)
{
    struct tally tally;
    struct profile profile;
    rollup_load_tally(walk.store, walk.subject, &tally);
    if (tally.start_s < walk.edges_s[0] || tally.start_s >= walk.edges_s[walk.span_count])
        return;
    profile.start_s = tally.start_s;
    profile.count = 1;
    profile_set(&profile, 0, &tally.figures);
    move_to(&walk, tally.start_s);
    walk.visit(walk.self, walk.span, &tally.figures, &profile);
}

/* A day that lies within one span is one row; only the days that an edge cuts are read closer. */
void store_read_usage(struct store *store, int64_t subject, const int64_t *edges_s,
                      size_t span_count, usage_fn *visit, void *self)
{
    struct walk walk = {store, subject, edges_s, 0, span_count, visit, self};
    read_tally(walk);
    struct rows *rows =
        DB_QUERY(store->db,
                 "SELECT start_s, figures, profile FROM day_sums WHERE subject = ? AND "
                 "start_s >= ? AND start_s < ? ORDER BY start_s",
                 INT(subject), INT(floor_to(edges_s[0], DAY_S)), INT(edges_s[span_count]));
    while (db_next(rows)) {
        int64_t day_s = db_int(rows, 0);
        move_to(&walk, day_s);
        if (edges_s[walk.span] > day_s || edges_s[walk.span + 1] < day_s + DAY_S) {
            read_quarters(&walk, day_s);
            continue;
        }
        struct profile profile;
        struct reader reader = store_reader(rows, 2);
        profile_read(&profile, day_s, &reader);
        store_check(store, &reader);
        give(&walk, rows, &profile, false);
    }
}

/* Jobs that have no time at all are kept on the first day of 1970. */
int64_t store_first_usage_s(struct store *store)
{
    return DB_NUMBER(store->db, STORE_UNKNOWN,
                     "SELECT min(day_s) FROM (SELECT (SELECT min(start_s) FROM day_sums WHERE "
                     "subject = subjects.key AND start_s >= ?1) AS day_s FROM subjects UNION ALL "
                     "SELECT open_s / ?1 * ?1 FROM subjects WHERE open_s >= ?1) AS days",
                     INT(DAY_S));
}
