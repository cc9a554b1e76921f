#include "server/store/jobs/job_row.h"

#include <stdlib.h>
#include <string.h>

#include "server/store/ingest/open_row.h"
#include "server/store/waste/waste.h"

#define NONE STORE_UNKNOWN

/* A number, or a text of this size. */
struct column {
    size_t offset, text_bytes;
};

// clang-format off
#define NUMBER(member) {offsetof(RECORD, member), 0}
#define WORDS(member) {offsetof(RECORD, member), sizeof(((RECORD *)0)->member)}

#define RECORD struct job
static const struct column job_columns[] = {
    WORDS(facts.cluster), WORDS(facts.id), WORDS(facts.alias), WORDS(facts.user),
    WORDS(facts.group), WORDS(facts.account), WORDS(facts.partition), WORDS(facts.qos),
    WORDS(facts.name), WORDS(facts.state), WORDS(facts.exit_code), WORDS(facts.node_list),
    WORDS(facts.folder), NUMBER(facts.restart), NUMBER(facts.uid), NUMBER(facts.gid),
    NUMBER(facts.submit_ms), NUMBER(facts.start_ms), NUMBER(facts.end_ms),
    NUMBER(facts.elapsed_ms), NUMBER(facts.nodes), NUMBER(facts.cpus), NUMBER(facts.mem_bytes),
    NUMBER(facts.gpus), NUMBER(facts.billing), NUMBER(origin), NUMBER(verified), NUMBER(partial),
    NUMBER(reporting), NUMBER(running), NUMBER(last_ms),
};
#undef RECORD

#define RECORD struct part
static const struct column part_columns[] = {
    NUMBER(job), NUMBER(node), WORDS(id), NUMBER(start_ms), NUMBER(end_ms), NUMBER(last_ms),
    NUMBER(epoch), NUMBER(sequence), NUMBER(restart), NUMBER(uid), NUMBER(cpus), NUMBER(mem_bytes),
    NUMBER(gpus), NUMBER(verified), NUMBER(partial), WORDS(cluster), WORDS(user), WORDS(account),
    WORDS(partition), WORDS(name),
};
#undef RECORD
// clang-format on

#define JOB_COLUMNS ARRAY_LENGTH(job_columns)
#define PART_COLUMNS ARRAY_LENGTH(part_columns)
_Static_assert(JOB_SELECTED == JOB_COLUMNS + 2, "the figures and the key follow the fields");
#define TEN_MARKS "?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
#define JOB_WRITTEN "(" JOB_FIELDS ", at_ms, runtime_ms, energy_j, figures)"
#define JOB_MARKS "(" TEN_MARKS ", " TEN_MARKS ", " TEN_MARKS ", ?, ?, ?, ?, ?)"
#define PART_FIELDS                                                                              \
    "job, node, id, start_ms, end_ms, last_ms, epoch, sequence, restart, uid, cpus, mem_bytes, " \
    "gpus, verified, partial, cluster, username, account, queue, name"
#define PART_MARKS "(" TEN_MARKS ", " TEN_MARKS ")"

const struct job_facts job_no_facts = {
    .restart = NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE};

static void read_columns(struct rows *rows, const struct column *columns, size_t count,
                         void *record)
{
    for (size_t i = 0; i < count; i++) {
        void *member = (char *)record + columns[i].offset;
        if (columns[i].text_bytes)
            db_copy_text(rows, (int)i, member, columns[i].text_bytes);
        else
            *(int64_t *)member = db_int(rows, (int)i);
    }
}

static void fill_values(struct value *values, const struct column *columns, size_t count,
                        const void *record)
{
    for (size_t i = 0; i < count; i++) {
        const void *member = (const char *)record + columns[i].offset;
        values[i] = columns[i].text_bytes ? TEXT(member) : INT(*(const int64_t *)member);
    }
}

void job_facts_update(struct job_facts *facts, const struct job_facts *from)
{
    for (size_t i = 0; i < JOB_COLUMNS; i++) {
        size_t offset = job_columns[i].offset - offsetof(struct job, facts);
        size_t size = job_columns[i].text_bytes;
        if (offset >= sizeof *facts)
            break;
        const void *value = (const char *)from + offset;
        if (size ? *(const char *)value != '\0' : *(const int64_t *)value >= 0)
            memcpy((char *)facts + offset, value, size ? size : sizeof(int64_t));
    }
}

int64_t job_time_ms(const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    if (facts->start_ms >= 0)
        return facts->start_ms;
    return facts->submit_ms >= 0 ? facts->submit_ms : facts->end_ms >= 0 ? facts->end_ms : 0;
}

int64_t job_runtime_ms(const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    if (facts->elapsed_ms >= 0 && (facts->end_ms >= 0 || !job->reporting))
        return facts->elapsed_ms;
    if (facts->start_ms < 0)
        return NONE;
    return job->last_ms > facts->start_ms ? job->last_ms - facts->start_ms : 0;
}

void job_from_row(struct store *store, struct rows *rows, struct job *job)
{
    read_columns(rows, job_columns, JOB_COLUMNS, job);
    store_read_figures(store, store_reader(rows, JOB_COLUMNS), &job->figures);
    job->key = db_int(rows, JOB_COLUMNS + 1);
}

struct rows *job_ask(struct store *store, int64_t key)
{
    return DB_QUERY(store->db, JOB_SELECT "WHERE key = ?", INT(key));
}

bool job_load(struct store *store, int64_t key, struct job *job)
{
    struct rows *rows = job_ask(store, key);
    if (!db_next(rows))
        return false;
    job_from_row(store, rows, job);
    db_stop(rows);
    return true;
}

size_t job_load_namesakes(struct store *store, const char *id, struct job **jobs)
{
    size_t count = 0;
    *jobs = NULL;
    struct rows *rows = DB_QUERY(store->db, JOB_SELECT "WHERE id = ? AND origin != ? ORDER BY key",
                                 TEXT(id), INT(JOB_FROM_UPLOAD));
    while (db_next(rows)) {
        struct job *job = STORE_ADD(store, *jobs, count);
        if (job)
            job_from_row(store, rows, job);
    }
    return count;
}

/* With this bound, the jobs that ran in a period are found from the index of their starts. */
static void note_length(struct store *store, const struct job *job)
{
    int64_t length_ms = job->last_ms - job_time_ms(job);
    if (length_ms > store->longest_ms)
        store->longest_ms = store_get_number(store, LONGEST_JOB_CURSOR, 0);
    if (length_ms > store->longest_ms) {
        store->longest_ms = ceil_to(length_ms, DAY_MS);
        store_set_number(store, LONGEST_JOB_CURSOR, store->longest_ms);
    }
}

static double energy_for_sorting(const struct job *job)
{
    double joules = figures_joules(&job->figures, PART_COUNT);
    return isnan(joules) ? -1 : joules;
}

void job_save(struct store *store, struct job *job)
{
    struct value values[JOB_COLUMNS + 5], *rest = values + JOB_COLUMNS;
    struct bytes figures = {0};
    figures_write(&job->figures, &figures);
    fill_values(values, job_columns, JOB_COLUMNS, job);
    rest[0] = INT(job_time_ms(job));
    rest[1] = INT(job_runtime_ms(job));
    rest[2] = REAL(energy_for_sorting(job));
    rest[3] = store_blob(store, &figures);
    rest[4] = INT(job->key);
    db_drain(db_query(store->db,
                      job->key ? "UPDATE jobs SET " JOB_WRITTEN " = " JOB_MARKS " WHERE key = ?"
                               : "INSERT INTO jobs " JOB_WRITTEN " VALUES " JOB_MARKS,
                      values, ARRAY_LENGTH(values) - !job->key));
    job->key = job->key ? job->key : db_new_key(store->db);
    bytes_clear(&figures);
    note_length(store, job);
    if (job->facts.end_ms >= 0)
        waste_note(store, job->key);
}

void job_save_figures(struct store *store, const struct job *job)
{
    struct bytes figures = {0};
    figures_write(&job->figures, &figures);
    DB_RUN(store->db,
           "UPDATE jobs SET last_ms = ?, runtime_ms = ?, energy_j = ?, figures = ? WHERE key = ?",
           INT(job->last_ms), INT(job_runtime_ms(job)), REAL(energy_for_sorting(job)),
           store_blob(store, &figures), INT(job->key));
    bytes_clear(&figures);
    note_length(store, job);
    if (job->facts.end_ms >= 0)
        waste_note(store, job->key);
}

void job_delete(struct store *store, int64_t key)
{
    DB_RUN(store->db, "DELETE FROM jobs WHERE key = ?", INT(key));
    waste_note(store, key);
}

void job_load_told(struct store *store, int64_t key, struct items *items)
{
    struct rows *rows = DB_QUERY(store->db, "SELECT items FROM told WHERE job = ?", INT(key));
    while (db_next(rows)) {
        store_read_items(store, store_reader(rows, 0), items);
    }
}

void job_save_told(struct store *store, int64_t key, const struct items *items)
{
    struct bytes bytes = {0};
    items_write(items, &bytes);
    DB_RUN(store->db, "INSERT INTO told VALUES (?1, ?2) ON CONFLICT (job) DO UPDATE SET items = ?2",
           INT(key), store_blob(store, &bytes));
    bytes_clear(&bytes);
}

static void part_from_row(struct store *store, struct rows *rows, struct part *part)
{
    read_columns(rows, part_columns, PART_COLUMNS, part);
    part->key = db_int(rows, PART_COLUMNS);
    open_row_get_stamp(store, part);
}

struct rows *part_ask(struct store *store, int64_t node, const char *id, int64_t start_ms)
{
    return DB_QUERY(store->db,
                    "SELECT " PART_FIELDS
                    ", key FROM parts WHERE id = ? AND node = ? AND start_ms = ?",
                    TEXT(id), INT(node), INT(start_ms));
}

bool part_load(struct store *store, int64_t node, const char *id, int64_t start_ms,
               struct part *part)
{
    struct rows *rows = part_ask(store, node, id, start_ms);
    if (!db_next(rows))
        return false;
    part_from_row(store, rows, part);
    db_stop(rows);
    return true;
}

size_t part_load_all(struct store *store, int64_t job, struct part **parts)
{
    size_t count = 0;
    *parts = NULL;
    struct rows *rows = DB_QUERY(
        store->db, "SELECT " PART_FIELDS ", key FROM parts WHERE job = ? ORDER BY node, start_ms",
        INT(job));
    while (db_next(rows)) {
        struct part *part = STORE_ADD(store, *parts, count);
        if (part)
            part_from_row(store, rows, part);
    }
    return count;
}

void part_save(struct store *store, struct part *part)
{
    struct value values[PART_COLUMNS + 1];
    fill_values(values, part_columns, PART_COLUMNS, part);
    values[PART_COLUMNS] = INT(part->key);
    db_drain(db_query(store->db,
                      part->key ? "UPDATE parts SET (" PART_FIELDS ") = " PART_MARKS
                                  " WHERE key = ?"
                                : "INSERT INTO parts (" PART_FIELDS ") VALUES " PART_MARKS,
                      values, PART_COLUMNS + (part->key != 0)));
    part->key = part->key ? part->key : db_new_key(store->db);
}
