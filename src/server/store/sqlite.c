#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/store/db.h"

#define FILE_NAME "jobwatt.db"
#define CACHE_SLOTS 256 /* more than there are statements */
#define BUSY_PAUSE_US 1000
#define BUSY_PAUSES 30000

struct rows {
    struct db *db;
    const char *sql; /* NULL if it is not kept, ... */
    void *memory;    /* ... and this is then to be freed */
    sqlite3_stmt *statement;
};

struct db {
    sqlite3 *handle;
    int gate_fd;
    int failure;
    struct error cause;
    struct rows cache[CACHE_SLOTS];
};

void db_fail(struct db *db, int code, const char *cause)
{
    if (!db->failure)
        db->failure = error_set(&db->cause, code, "%s", cause);
}

bool db_failed(const struct db *db)
{
    return db->failure != 0;
}

static bool check(struct db *db, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW)
        return true;
    char cause[512];
    snprintf(cause, sizeof cause, "the database failed: %s", sqlite3_errmsg(db->handle));
    db_fail(db, status == SQLITE_FULL ? -ENOSPC : status == SQLITE_BUSY ? -EBUSY : -EIO, cause);
    return false;
}

void db_script(struct db *db, const char *sql)
{
    if (!db->failure)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static int on_busy(void *unused, int count)
{
    (void)unused;
    usleep(BUSY_PAUSE_US);
    return count < BUSY_PAUSES;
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

static int connect_to(struct db *db, const char *folder, struct error *err)
{
    char path[PATH_MAX];
    int rc = open_private(folder, "write.lock", path, err);
    if (rc == 0 && (db->gate_fd = open(path, O_RDWR | O_CLOEXEC)) < 0)
        rc = error_set(err, -EIO, "cannot open %s: %s", path, strerror(errno));
    if (rc < 0)
        return rc;
    /* Two first openers would otherwise race to turn the log on. */
    flock(db->gate_fd, LOCK_EX);
    rc = open_private(folder, FILE_NAME, path, err);
    if (rc == 0 && check(db, sqlite3_open_v2(path, &db->handle,
                                             SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))) {
        sqlite3_busy_handler(db->handle, on_busy, NULL);
        db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;"
                      "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF;");
    }
    flock(db->gate_fd, LOCK_UN);
    return db->failure ? error_set(err, db->failure, "%s: %s", path, db->cause.text) : rc;
}

int db_find(const char *folder, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" FILE_NAME, folder);
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return 0;
    return error_set(err, -ENOENT, "there is no database in %s; --data names the server's folder",
                     folder);
}

int db_open(const char *folder, struct db **db, struct error *err)
{
    *db = calloc(1, sizeof **db);
    if (!*db)
        return error_no_memory(err);
    (*db)->gate_fd = -1;
    return connect_to(*db, folder, err);
}

void db_close(struct db *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < CACHE_SLOTS; i++)
        sqlite3_finalize(db->cache[i].statement);
    sqlite3_close(db->handle);
    if (db->gate_fd >= 0)
        close(db->gate_fd);
    free(db);
}

/* SQLite's waiters poll, so a busy writer would starve them. Whoever holds the gate is next. */
void db_begin(struct db *db, bool writes)
{
    db->failure = 0;
    if (writes)
        flock(db->gate_fd, LOCK_EX);
    db_drain(db_query(db, writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL, 0));
    if (writes)
        flock(db->gate_fd, LOCK_UN);
}

int db_end(struct db *db, bool commit, struct error *err)
{
    if (commit)
        db_drain(db_query(db, "COMMIT", NULL, 0));
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    int rc = db->failure ? error_set(err, db->failure, "%s", db->cause.text) : 0;
    db->failure = 0;
    return rc;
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
    default:
        return sqlite3_bind_blob64(statement, index, value->data ? value->data : "",
                                   (sqlite3_uint64)value->whole, SQLITE_STATIC);
    }
}

static struct rows *start(struct rows *rows, const char *sql, const struct value *values,
                          size_t count)
{
    struct db *db = rows->db;
    bool good =
        rows->statement || check(db, sqlite3_prepare_v2(db->handle, sql, -1, &rows->statement, 0));
    for (size_t i = 0; good && i < count; i++)
        good = check(db, bind(rows->statement, (int)i + 1, &values[i]));
    if (!good)
        db_stop(rows);
    return good ? rows : NULL;
}

struct rows *db_query_once(struct db *db, const char *sql, const struct value *values, size_t count)
{
    struct rows *rows = db->failure ? NULL : calloc(1, sizeof *rows);
    if (!rows) {
        db_fail(db, -ENOMEM, "out of memory");
        return NULL;
    }
    rows->db = db;
    rows->memory = rows;
    return start(rows, sql, values, count);
}

struct rows *db_query(struct db *db, const char *sql, const struct value *values, size_t count)
{
    size_t first = (uintptr_t)sql * UINT64_C(0x9e3779b97f4a7c15) >> 56;
    for (size_t i = 0; !db->failure && i < CACHE_SLOTS; i++) {
        struct rows *rows = &db->cache[(first + i) % CACHE_SLOTS];
        if (rows->sql && rows->sql != sql)
            continue;
        if (sqlite3_stmt_busy(rows->statement))
            break;
        rows->db = db;
        rows->sql = sql;
        return start(rows, sql, values, count);
    }
    return db_query_once(db, sql, values, count);
}

void db_stop(struct rows *rows)
{
    if (rows && rows->sql) {
        sqlite3_reset(rows->statement);
    } else if (rows) {
        sqlite3_finalize(rows->statement);
        free(rows->memory);
    }
}

bool db_next(struct rows *rows)
{
    if (!rows)
        return false;
    int status = rows->db->failure ? SQLITE_DONE : sqlite3_step(rows->statement);
    if (status == SQLITE_ROW)
        return true;
    check(rows->db, status);
    db_stop(rows);
    return false;
}

void db_drain(struct rows *rows)
{
    while (db_next(rows)) {
    }
}

int64_t db_first_int(struct rows *rows, int64_t fallback)
{
    if (!db_next(rows))
        return fallback;
    bool is_null = sqlite3_column_type(rows->statement, 0) == SQLITE_NULL;
    int64_t value = is_null ? fallback : db_int(rows, 0);
    db_stop(rows);
    return value;
}

int64_t db_int(struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

double db_real(struct rows *rows, int column)
{
    return sqlite3_column_double(rows->statement, column);
}

const char *db_text(struct rows *rows, int column)
{
    const unsigned char *text = sqlite3_column_text(rows->statement, column);
    return text ? (const char *)text : "";
}

const void *db_blob(struct rows *rows, int column, size_t *size)
{
    const void *data = sqlite3_column_blob(rows->statement, column);
    *size = (size_t)sqlite3_column_bytes(rows->statement, column);
    return data ? data : "";
}

void db_copy_text(struct rows *rows, int column, char *to, size_t size)
{
    const char *text = db_text(rows, column);
    size_t length = strnlen(text, size - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}

int64_t db_new_key(struct db *db)
{
    return sqlite3_last_insert_rowid(db->handle);
}

int64_t db_version(struct db *db)
{
    return db_first_int(db_query(db, "PRAGMA user_version", NULL, 0), 0);
}

void db_set_version(struct db *db, int version)
{
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA user_version = %d", version);
    db_script(db, sql);
}

int64_t db_size_bytes(struct db *db)
{
    return db_first_int(db_query(db, "PRAGMA page_count", NULL, 0), 0) *
           db_first_int(db_query(db, "PRAGMA page_size", NULL, 0), 0);
}

/* In one step, which reads one moment of the log and so never has to start again. */
static int copy_pages(struct db *db, const char *path)
{
    sqlite3 *copy;
    int status = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_backup *backup =
        status == SQLITE_OK ? sqlite3_backup_init(copy, "main", db->handle, "main") : NULL;
    status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    return status;
}

int db_backup(struct db *db, const char *path, struct error *err)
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
