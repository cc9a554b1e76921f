/*
 * All that the store asks of a database. The SQL above this keeps to what SQLite 3.26 and
 * PostgreSQL share. The first failure is kept, and later calls do nothing until db_end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

struct db;
struct rows;

enum value_type {
    VALUE_INT,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BLOB,
    VALUE_NULL
};

struct value {
    enum value_type type;
    int64_t whole; /* or a blob's size */
    double real;
    const void *data; /* outlives the rows */
};

#define INT(x) ((struct value){VALUE_INT, .whole = (int64_t)(x)})
#define REAL(x) ((struct value){VALUE_REAL, .real = (x)})
#define TEXT(x) ((struct value){VALUE_TEXT, .data = (x)})
#define BLOB(x, size) ((struct value){VALUE_BLOB, .whole = (int64_t)(size), .data = (x)})
#define VALUES_OF(...)                   \
    (const struct value[]){__VA_ARGS__}, \
        sizeof((struct value[]){__VA_ARGS__}) / sizeof(struct value)

/* A place is a folder, for SQLite, or PostgreSQL's URL, which no error quotes. */
bool db_is_url(const char *place);
int db_open(const char *place, struct db **db, struct error *err);
void db_close(struct db *db);

/* There is one writer at a time, among all servers. A reader sees one moment. */
void db_begin(struct db *db, bool writes);
/* Commits if asked to and nothing has failed; else rolls back. */
int db_end(struct db *db, bool commit, struct error *err);
void db_fail(struct db *db, int code, const char *cause);
bool db_failed(const struct db *db);

struct time_limit {
    int64_t ns;
    int code;
    const char *cause;
};

/* The transaction fails so once it has waited this long for rows, from now and in all. */
void db_limit_time(struct db *db, struct time_limit limit);

/* The SQL is a literal, and is prepared once. NULL after a failure, which db_next accepts. */
struct rows *db_query(struct db *db, const char *sql, const struct value *values, size_t count);
/* For SQL that was put together from literals. */
struct rows *db_query_once(struct db *db, const char *sql, const struct value *values,
                           size_t count);
#define DB_QUERY(db, sql, ...) db_query(db, "" sql, VALUES_OF(__VA_ARGS__))
#define DB_RUN(db, sql, ...) db_drain(DB_QUERY(db, sql, __VA_ARGS__))
#define DB_NUMBER(db, fallback, sql, ...) db_first_int(DB_QUERY(db, sql, __VA_ARGS__), fallback)

/* False releases the rows; to leave before that, call db_stop. */
bool db_next(struct rows *rows);
void db_stop(struct rows *rows);
/* May not wait for the statement, whose failure then shows later in the transaction. */
void db_drain(struct rows *rows);
/*
 * To save round trips, where db_is_shared: releases a SELECT's rows, read or not, so that the same
 * query later in the transaction gets them, unless a write may have changed them.
 */
void db_keep(struct rows *rows);
int64_t db_first_int(struct rows *rows, int64_t fallback);

int64_t db_int(struct rows *rows, int column);
double db_real(struct rows *rows, int column);
const char *db_text(struct rows *rows, int column);
const void *db_blob(struct rows *rows, int column, size_t *size);
void db_copy_text(struct rows *rows, int column, char *to, size_t size);
#define DB_COPY(array, rows, column) db_copy_text(rows, column, array, sizeof(array))
int db_columns(struct rows *rows);
struct value db_value(struct rows *rows, int column);

/* The key that the last INSERT gave its row. */
int64_t db_new_key(struct db *db);

/* Brings the tables up to date, within a writing transaction. */
void db_migrate(struct db *db);
bool db_is_current(struct db *db);
void db_script(struct db *db, const char *sql);
int64_t db_version(struct db *db);
void db_set_version(struct db *db, int version);

int64_t db_size_bytes(struct db *db);

/* As store_is_shared and store_claim, but within a transaction. */
bool db_is_shared(const struct db *db);
bool db_claim(struct db *db, const char *duty, int patience_s);
