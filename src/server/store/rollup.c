#include "server/store/rollup.h"

#include <stdlib.h>
#include <string.h>

#include "server/store/internal.h"

#define MOST_CHANGES 8192
#define CHANGES_AHEAD 60

struct change {
    int64_t subject, start_s;
    struct figures *figures;
};

struct rollup {
    size_t count;
    bool is_live; /* an agent's message is among them */
    struct change changes[MOST_CHANGES];
    struct figures figures[MOST_CHANGES];
};

struct rows *rollup_ask_subject(struct store *store, enum subject_kind kind, const char *cluster,
                                const char *account, const char *name, const char *partition)
{
    return DB_QUERY(store->db,
                    "SELECT key FROM subjects WHERE kind = ? AND cluster = ? AND "
                    "account = ? AND name = ? AND queue = ?",
                    INT(kind), TEXT(cluster), TEXT(account), TEXT(name), TEXT(partition));
}

/* A user's sums are part of the account's in that partition, and those of the partition's. */
// NOLINTNEXTLINE(misc-no-recursion)
int64_t rollup_subject(struct store *store, enum subject_kind kind, const char *cluster,
                       const char *account, const char *name, const char *partition)
{
    int64_t key =
        db_first_int(rollup_ask_subject(store, kind, cluster, account, name, partition), 0);
    if (key)
        return key;
    int64_t parent = 0;
    if (kind == SUBJECT_JOBS)
        parent = rollup_subject(store, SUBJECT_ACCOUNT, cluster, account, "", partition);
    else if (kind == SUBJECT_ACCOUNT)
        parent = rollup_subject(store, SUBJECT_PARTITION, cluster, "", "", partition);
    DB_RUN(store->db,
           "INSERT INTO subjects (kind, cluster, account, name, queue, parent) "
           "VALUES (?, ?, ?, ?, ?, ?)",
           INT(kind), TEXT(cluster), TEXT(account), TEXT(name), TEXT(partition), INT(parent));
    return db_new_key(store->db);
}

void rollup_add(struct store *store, int64_t subject, int64_t start_s, const struct figures *term,
                int sign)
{
    if (!store->rollup && (store->rollup = malloc(sizeof *store->rollup)))
        store->rollup->count = store->rollup->is_live = 0;
    struct rollup *rollup = store->rollup;
    if (!rollup)
        store_no_memory(store);
    if (!rollup || !subject)
        return;
    if (rollup->count == MOST_CHANGES)
        rollup_flush(store);
    struct figures *figures = &rollup->figures[rollup->count];
    rollup->is_live |= store->open != NULL;
    figures->known = 0;
    figures_add(figures, term, sign);
    figures->known = figures->known >> SUM_RUN_NS << SUM_RUN_NS;
    rollup->changes[rollup->count++] = (struct change){subject, start_s, figures};
}

static struct rows *ask_tally(struct store *store, int64_t subject)
{
    return DB_QUERY(store->db, "SELECT parent, open_s, open_sum FROM subjects WHERE key = ?",
                    INT(subject));
}

void rollup_load_tally(struct store *store, int64_t subject, struct tally *tally)
{
    tally->parent = 0;
    tally->start_s = STORE_UNKNOWN;
    tally->figures.known = 0;
    struct rows *rows = ask_tally(store, subject);
    while (db_next(rows)) {
        tally->parent = db_int(rows, 0);
        tally->start_s = db_int(rows, 1);
        if (tally->start_s >= 0)
            store_read_figures(store, store_reader(rows, 2), &tally->figures);
    }
}

static void save_tally(struct store *store, int64_t subject, const struct tally *tally)
{
    struct bytes bytes = {0};
    figures_write(&tally->figures, &bytes);
    DB_RUN(store->db, "UPDATE subjects SET open_s = ?, open_sum = ? WHERE key = ?",
           INT(tally->start_s), store_blob(store, &bytes), INT(subject));
    bytes_clear(&bytes);
}

#define UNSUMMED "FROM subjects WHERE kind = 0 AND parent = 0 LIMIT 1"
_Static_assert(SUBJECT_JOBS == 0, "the query has the number in it");

bool store_has_wider_sums(struct store *store)
{
    return !db_first_int(db_query(store->db, "SELECT key " UNSUMMED, NULL, 0), 0);
}

bool store_widen_sums(struct store *store)
{
    struct subject subject;
    struct rows *rows =
        db_query(store->db, "SELECT key, cluster, queue, account " UNSUMMED, NULL, 0);
    if (!db_next(rows))
        return false;
    subject.key = db_int(rows, 0);
    DB_COPY(subject.cluster, rows, 1);
    DB_COPY(subject.partition, rows, 2);
    DB_COPY(subject.account, rows, 3);
    db_stop(rows);
    int64_t parent = rollup_subject(store, SUBJECT_ACCOUNT, subject.cluster, subject.account, "",
                                    subject.partition);
    rows = DB_QUERY(store->db,
                    "SELECT start_s, figures FROM quarter_sums WHERE subject = ?1 UNION ALL "
                    "SELECT open_s, open_sum FROM subjects WHERE key = ?1 AND open_s >= 0",
                    INT(subject.key));
    while (db_next(rows)) {
        struct figures figures;
        store_read_figures(store, store_reader(rows, 1), &figures);
        rollup_add(store, parent, db_int(rows, 0), &figures, 1);
    }
    DB_RUN(store->db, "UPDATE subjects SET parent = ? WHERE key = ?", INT(parent),
           INT(subject.key));
    return true;
}

/* The first quarter, the count, the host's joules, and the GPUs' if it has any. */
static void profile_write(const struct profile *day, struct bytes *bytes)
{
    size_t first = DAY_QUARTERS, count = 0;
    bool has_gpus = false;
    for (size_t i = 0; i < DAY_QUARTERS; i++) {
        if (day->host_j[i] == 0 && day->gpu_j[i] == 0)
            continue;
        first = count ? first : i;
        count = i + 1 - first;
        has_gpus |= day->gpu_j[i] != 0;
    }
    first = count ? first : 0;
    bytes_put(bytes, (uint8_t[]){(uint8_t)first, (uint8_t)count}, 2);
    bytes_put(bytes, day->host_j + first, count * sizeof(double));
    bytes_put(bytes, day->gpu_j + first, has_gpus ? count * sizeof(double) : 0);
}

void profile_read(struct profile *profile, int64_t day_s, struct reader *reader)
{
    uint8_t head[2];
    reader_get(reader, head, sizeof head);
    reader->bad |= head[0] + head[1] > DAY_QUARTERS;
    profile->start_s = day_s + (reader->bad ? 0 : head[0] * QUARTER_S);
    profile->count = reader->bad ? 0 : head[1];
    reader_get(reader, profile->host_j, profile->count * sizeof(double));
    if (reader_has_more(reader))
        reader_get(reader, profile->gpu_j, profile->count * sizeof(double));
    else
        memset(profile->gpu_j, 0, profile->count * sizeof(double));
}

void profile_set(struct profile *profile, size_t index, const struct figures *figures)
{
    wide gpu_uj = figures_uj(figures, COMPONENT_GPU);
    profile->host_j[index] = (double)(figures_uj(figures, PART_COUNT) - gpu_uj) / 1e6;
    profile->gpu_j[index] = (double)gpu_uj / 1e6;
}

struct day {
    int64_t subject;
    struct figures figures;
    struct profile profile; /* of the whole day */
};

static void load_day(struct store *store, struct day *day)
{
    struct rows *rows = DB_QUERY(
        store->db, "SELECT figures, profile FROM day_sums WHERE subject = ? AND start_s = ?",
        INT(day->subject), INT(day->profile.start_s));
    while (db_next(rows)) {
        struct reader joules = store_reader(rows, 1);
        struct profile kept;
        store_read_figures(store, store_reader(rows, 0), &day->figures);
        profile_read(&kept, day->profile.start_s, &joules);
        size_t first = (size_t)(kept.start_s - day->profile.start_s) / QUARTER_S;
        memcpy(day->profile.host_j + first, kept.host_j, kept.count * sizeof(double));
        memcpy(day->profile.gpu_j + first, kept.gpu_j, kept.count * sizeof(double));
        store_check(store, &joules);
    }
}

static void save_day(struct store *store, const struct day *day)
{
    struct bytes figures = {0}, profile = {0};
    figures_write(&day->figures, &figures);
    profile_write(&day->profile, &profile);
    DB_RUN(store->db,
           "INSERT INTO day_sums VALUES (?1, ?2, ?3, ?4) ON CONFLICT (subject, start_s) "
           "DO UPDATE SET figures = ?3, profile = ?4",
           INT(day->subject), INT(day->profile.start_s), store_blob(store, &figures),
           store_blob(store, &profile));
    bytes_clear(&figures);
    bytes_clear(&profile);
}

/* The day's profile is set from the exact sum, so that no rounding piles up in it. */
static void change_quarter(struct store *store, struct day *day, const struct change *change)
{
    struct figures sum;
    sum.known = 0;
    struct rows *rows =
        DB_QUERY(store->db, "SELECT figures FROM quarter_sums WHERE subject = ? AND start_s = ?",
                 INT(change->subject), INT(change->start_s));
    while (db_next(rows)) {
        store_read_figures(store, store_reader(rows, 0), &sum);
    }
    figures_add(&sum, change->figures, 1);
    figures_add(&day->figures, change->figures, 1);
    profile_set(&day->profile, (size_t)(change->start_s - day->profile.start_s) / QUARTER_S, &sum);
    struct bytes bytes = {0};
    figures_write(&sum, &bytes);
    DB_RUN(store->db,
           "INSERT INTO quarter_sums VALUES (?1, ?2, ?3) ON CONFLICT (subject, start_s) "
           "DO UPDATE SET figures = ?3",
           INT(change->subject), INT(change->start_s), store_blob(store, &bytes));
    bytes_clear(&bytes);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->subject != b->subject)
        return a->subject < b->subject ? -1 : 1;
    return (a->start_s > b->start_s) - (a->start_s < b->start_s);
}

static size_t unite_changes(struct rollup *rollup)
{
    qsort(rollup->changes, rollup->count, sizeof *rollup->changes, compare_changes);
    size_t count = 0;
    for (size_t i = 0; i < rollup->count; i++) {
        const struct change *change = &rollup->changes[i];
        if (count && compare_changes(&rollup->changes[count - 1], change) == 0)
            figures_add(rollup->changes[count - 1].figures, change->figures, 1);
        else
            rollup->changes[count++] = *change;
    }
    return count;
}

/* They are one subject's, in order. */
static void write_days(struct store *store, const struct change *change, const struct change *end)
{
    while (change < end) {
        struct day day = {change->subject, .profile.start_s = floor_to(change->start_s, DAY_S)};
        load_day(store, &day);
        for (; change < end && change->start_s < day.profile.start_s + DAY_S; change++)
            change_quarter(store, &day, change);
        save_day(store, &day);
    }
}

/* Returns the subject's parent. */
static int64_t write_subject(struct store *store, const struct change *first,
                             const struct change *end)
{
    struct tally tally;
    rollup_load_tally(store, first->subject, &tally);
    if (store->rollup->is_live && end[-1].start_s > tally.start_s) {
        struct change over = {first->subject, tally.start_s, &tally.figures};
        write_days(store, &over, &over + (tally.start_s >= 0));
        tally.start_s = end[-1].start_s;
        tally.figures.known = 0;
    }
    const struct change *open = first;
    while (open < end && open->start_s != tally.start_s)
        open++;
    write_days(store, first, open);
    if (open < end) {
        figures_add(&tally.figures, open->figures, 1);
        save_tally(store, first->subject, &tally);
        write_days(store, open + 1, end);
    }
    return tally.parent;
}

/* Returns how far it has come. */
static const struct change *read_ahead(struct store *store, const struct change *first,
                                       const struct change *end)
{
    const struct change *change = first;
    for (; change < end && change - first < CHANGES_AHEAD; change++) {
        if (change == first || change[-1].subject != change->subject)
            db_keep(ask_tally(store, change->subject));
    }
    return change;
}

/* Leaves the changes that are due to the subjects' parents. */
static void write_changes(struct store *store, struct rollup *rollup)
{
    const struct change *change = rollup->changes, *end = change + unite_changes(rollup);
    rollup->count = 0;
    for (const struct change *next = change, *asked = change; change < end; change = next) {
        if (change >= asked && db_is_shared(store->db))
            asked = read_ahead(store, change, end);
        while (next < end && next->subject == change->subject)
            next++;
        int64_t parent = write_subject(store, change, next);
        for (; parent && change < next; change++)
            rollup->changes[rollup->count++] =
                (struct change){parent, change->start_s, change->figures};
    }
}

void rollup_flush(struct store *store)
{
    while (store->rollup && store->rollup->count)
        write_changes(store, store->rollup);
    if (store->rollup)
        store->rollup->is_live = false;
}

void rollup_discard(struct store *store)
{
    free(store->rollup);
    store->rollup = NULL;
}
