#include "server/store/db/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/store/db/engine.h"

#define BUSY_PAUSE_US 1000
#define BUSY_PAUSES 30000
#define STEPS_BETWEEN_LOOKS 10000

struct statement {
    struct rows rows;
    const char *sql; /* NULL if it is not kept, ... */
    void *memory;    /* ... and this is then to be freed */
    sqlite3_stmt *handle;
};

struct sqlite {
    struct db db;
    sqlite3 *handle;
    int gate_fd;
    struct statement cache[STATEMENT_SLOTS];
};

static sqlite3 *handle_of(struct db *db)
{
    return ((struct sqlite *)db)->handle;
}

static sqlite3_stmt *statement_of(struct rows *rows)
{
    return ((struct statement *)rows)->handle;
}

static bool check(struct db *db, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW)
        return true;
    char cause[512];
    snprintf(cause, sizeof cause, "the database failed: %s", sqlite3_errmsg(handle_of(db)));
    db_fail(db, status == SQLITE_FULL ? -ENOSPC : status == SQLITE_BUSY ? -EBUSY : -EIO, cause);
    return false;
}

static void run_script(struct db *db, const char *sql)
{
    check(db, sqlite3_exec(handle_of(db), sql, NULL, NULL, NULL));
}

static int on_busy(void *unused, int count)
{
    (void)unused;
    usleep(BUSY_PAUSE_US);
    return count < BUSY_PAUSES;
}

static int is_overdue(void *self)
{
    const struct db *db = self;
    return db->deadline_ns && clock_monotonic_ns() > db->deadline_ns;
}

/* Counting its memory would take a lock for each allocation. */
static void configure(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

/* What root makes in the service's folder must stay the service's. */
static int open_private(const char *folder, const char *name, char path[PATH_MAX],
                        struct error *err)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return error_set(err, -ENAMETOOLONG, "the data folder's name is too long");
    struct stat owner;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && geteuid() == 0 && stat(folder, &owner) == 0 &&
        fchown(fd, owner.st_uid, owner.st_gid) < 0)
        errno = 0; /* a file system without owners */
    return fd >= 0 || errno == EEXIST
               ? (fd >= 0 ? close(fd) : 0)
               : error_set(err, -EIO, "cannot write in %s: %s", folder, strerror(errno));
}

static int connect_to(struct sqlite *self, const char *folder, struct error *err)
{
    struct db *db = &self->db;
    char path[PATH_MAX];
    int rc = open_private(folder, "write.lock", path, err);
    if (rc == 0 && (self->gate_fd = open(path, O_RDWR | O_CLOEXEC)) < 0)
        rc = error_set(err, -EIO, "cannot open %s: %s", path, strerror(errno));
    if (rc < 0)
        return rc;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    /* Two first openers would otherwise race to turn the log on. */
    flock(self->gate_fd, LOCK_EX);
    rc = open_private(folder, SQLITE_FILE, path, err);
    if (rc == 0 && check(db, sqlite3_open_v2(path, &self->handle,
                                             SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))) {
        sqlite3_busy_handler(handle_of(db), on_busy, NULL);
        sqlite3_progress_handler(handle_of(db), STEPS_BETWEEN_LOOKS, is_overdue, db);
        db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;"
                      "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF;");
    }
    flock(self->gate_fd, LOCK_UN);
    return db->failure ? error_set(err, db->failure, "%s: %s", path, db->cause.text) : rc;
}

bool sqlite_folder_has(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

int sqlite_find(const char *folder, struct error *err)
{
    if (sqlite_folder_has(folder, SQLITE_FILE) || errno != ENOENT)
        return 0;
    return error_set(err, -ENOENT, "there is no database in %s; --data names the server's folder",
                     folder);
}

static void close_db(struct db *db)
{
    struct sqlite *self = (struct sqlite *)db;
    for (size_t i = 0; i < STATEMENT_SLOTS; i++)
        sqlite3_finalize(self->cache[i].handle);
    sqlite3_close(self->handle);
    if (self->gate_fd >= 0)
        close(self->gate_fd);
    free(self);
}

/* SQLite's waiters poll, so a busy writer would starve them. Whoever holds the gate is next. */
static void begin(struct db *db, bool writes)
{
    int gate_fd = ((struct sqlite *)db)->gate_fd;
    if (writes)
        flock(gate_fd, LOCK_EX);
    db_drain(db_query(db, writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL, 0));
    if (writes)
        flock(gate_fd, LOCK_UN);
}

static void end(struct db *db, bool commit)
{
    if (commit)
        db_drain(db_query(db, "COMMIT", NULL, 0));
    if (!sqlite3_get_autocommit(handle_of(db)))
        sqlite3_exec(handle_of(db), "ROLLBACK", NULL, NULL, NULL);
}

static int bind(sqlite3_stmt *statement, int index, const struct value *value)
{
    switch (value->type) {
    case VALUE_INT:
        return sqlite3_bind_int64(statement, index, value->whole);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    case VALUE_NULL:
        return sqlite3_bind_null(statement, index);
    default:
        return sqlite3_bind_blob64(statement, index, value->data ? value->data : "",
                                   (sqlite3_uint64)value->whole, SQLITE_STATIC);
    }
}

static struct statement *find_kept(struct sqlite *self, const char *sql)
{
    for (size_t i = 0; i < STATEMENT_SLOTS; i++) {
        struct statement *kept = &self->cache[statement_slot(sql, i)];
        if (kept->sql && kept->sql != sql)
            continue;
        kept->sql = sql;
        return sqlite3_stmt_busy(kept->handle) ? NULL : kept;
    }
    return NULL;
}

static void stop(struct rows *rows)
{
    struct statement *statement = (struct statement *)rows;
    if (statement->sql) {
        sqlite3_reset(statement->handle);
    } else {
        sqlite3_finalize(statement->handle);
        free(statement->memory);
    }
}

static struct rows *query(struct db *db, const char *sql, bool is_literal,
                          const struct value *values, size_t count)
{
    struct statement *statement = is_literal ? find_kept((struct sqlite *)db, sql) : NULL;
    if (!statement && (statement = calloc(1, sizeof *statement)))
        statement->memory = statement;
    if (!statement) {
        db_fail(db, -ENOMEM, "out of memory");
        return NULL;
    }
    statement->rows.db = db;
    bool good = statement->handle ||
                check(db, sqlite3_prepare_v2(handle_of(db), sql, -1, &statement->handle, NULL));
    for (size_t i = 0; good && i < count; i++)
        good = check(db, bind(statement->handle, (int)i + 1, &values[i]));
    if (!good)
        stop(&statement->rows);
    return good ? &statement->rows : NULL;
}

static bool next(struct rows *rows)
{
    int status = sqlite3_step(statement_of(rows));
    return check(rows->db, status) && status == SQLITE_ROW;
}

static int count_columns(struct rows *rows)
{
    return sqlite3_column_count(statement_of(rows));
}

static enum value_type type_at(struct rows *rows, int column)
{
    static const enum value_type types[] = {[SQLITE_INTEGER] = VALUE_INT,
                                            [SQLITE_FLOAT] = VALUE_REAL,
                                            [SQLITE_TEXT] = VALUE_TEXT,
                                            [SQLITE_BLOB] = VALUE_BLOB,
                                            [SQLITE_NULL] = VALUE_NULL};
    return types[sqlite3_column_type(statement_of(rows), column)];
}

static int64_t whole_at(struct rows *rows, int column)
{
    return sqlite3_column_int64(statement_of(rows), column);
}

static double real_at(struct rows *rows, int column)
{
    return sqlite3_column_double(statement_of(rows), column);
}

static const char *text_at(struct rows *rows, int column)
{
    return (const char *)sqlite3_column_text(statement_of(rows), column);
}

static const void *blob_at(struct rows *rows, int column, size_t *size)
{
    const void *data = sqlite3_column_blob(statement_of(rows), column);
    *size = (size_t)sqlite3_column_bytes(statement_of(rows), column);
    return data;
}

static int64_t new_key(struct db *db)
{
    return sqlite3_last_insert_rowid(handle_of(db));
}

static int64_t get_version(struct db *db)
{
    return db_first_int(db_query(db, "PRAGMA user_version", NULL, 0), 0);
}

static void set_version(struct db *db, int version)
{
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA user_version = %d", version);
    db_script(db, sql);
}

static int64_t size_bytes(struct db *db)
{
    return db_first_int(db_query(db, "PRAGMA page_count", NULL, 0), 0) *
           db_first_int(db_query(db, "PRAGMA page_size", NULL, 0), 0);
}

static const struct engine engine = {
    .close = close_db,
    .begin = begin,
    .end = end,
    .script = run_script,
    .query = query,
    .next = next,
    .stop = stop,
    .keep = stop,
    .columns = count_columns,
    .type = type_at,
    .whole = whole_at,
    .real = real_at,
    .text = text_at,
    .blob = blob_at,
    .new_key = new_key,
    .version = get_version,
    .set_version = set_version,
    .size_bytes = size_bytes,
};

int sqlite_open(const char *folder, struct db **db, struct error *err)
{
    struct sqlite *self = calloc(1, sizeof *self);
    *db = (struct db *)self;
    if (!self)
        return error_no_memory(err);
    self->db.engine = &engine;
    self->gate_fd = -1;
    return connect_to(self, folder, err);
}

/* Every connection to a database with a log holds a shared lock, so the log cannot be left. */
int sqlite_take_over(struct db *db, struct error *err)
{
    sqlite3_busy_handler(handle_of(db), NULL, NULL);
    db_script(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    return db_end(db, true, err);
}

/* In one step, which reads one moment of the log and so never has to start again. */
static int copy_pages(struct db *db, const char *path)
{
    sqlite3 *copy;
    int status = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_backup *backup =
        status == SQLITE_OK ? sqlite3_backup_init(copy, "main", handle_of(db), "main") : NULL;
    status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    return status;
}

int sqlite_backup(struct db *db, const char *path, struct error *err)
{
    char draft[PATH_MAX];
    struct stat target;
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= (int)sizeof draft)
        return error_set(err, -ENAMETOOLONG, "the backup's name is too long");
    if (stat(path, &target) == 0)
        return error_set(err, -EEXIST, "%s exists; a backup replaces nothing", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -EIO, "cannot write %s: %s", path, strerror(errno));
    close(fd);
    int status = copy_pages(db, draft);
    if (status == SQLITE_DONE && rename(draft, path) == 0)
        return 0;
    error_format(err, "cannot write %s: %s", path,
                 status == SQLITE_DONE ? strerror(errno) : sqlite3_errstr(status));
    unlink(draft);
    return -EIO;
}
