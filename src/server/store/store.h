/*
 * The server's data. A handle is one connection, for one thread at a time; several may be open,
 * also in other processes. Writes go between store_begin and store_commit. After a failure of the
 * database, calls do nothing until the transaction ends, and its end reports the first cause.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define STORE_UNKNOWN INT64_C(-1) /* a time or a count that nobody has told */
#define STORE_NAME_BYTES 64

/* The cluster of whatever names none. It matches any other in jobs and in membership. */
#define STORE_ANY_CLUSTER "default"

#define QUARTER_S 900
#define HOUR_S 3600
#define DAY_S 86400
#define DAY_MS (DAY_S * INT64_C(1000))
#define DAY_QUARTERS 96
#define LAST_TIME_S INT64_C(7258118400) /* the year 2200 */

struct store;

/* The place is a folder or PostgreSQL's URL. Makes the tables, or brings them up to date. */
int store_open(const char *place, struct store **opened, struct error *err);
void store_close(struct store *store);

/* Other writers wait meanwhile: do no slow work here, and commit every few hundred records. */
void store_begin(struct store *store);

/* Reads see one moment until store_commit, and hold up nobody. */
void store_begin_reading(struct store *store);

/* After 0 it is all on disk; else none of it is. -ENOSPC and -EBUSY may pass. */
int store_commit(struct store *store, struct error *err);
void store_rollback(struct store *store);
/* Fails the transaction, unless it has failed already. */
void store_fail(struct store *store, int code, const char *cause);
void store_no_memory(struct store *store);
bool store_has_failed(const struct store *store);

/* Small texts that outlive the process, such as how far a poll has come. False if unset. */
bool store_get_cursor(struct store *store, const char *name, char *value, size_t size);
void store_set_cursor(struct store *store, const char *name, const char *value);
int64_t store_get_number(struct store *store, const char *name, int64_t fallback);
void store_set_number(struct store *store, const char *name, int64_t value);

/* Whether other servers may be using it too. */
bool store_is_shared(const struct store *store);

/*
 * Within a transaction. Of all handles, one at a time has a duty, until it is closed or loses its
 * connection; if another has taken over by then, its writes fail. A handle asks for one duty only.
 * It loses its connection if it is silent for longer than its last claim's patience.
 */
bool store_claim(struct store *store, const char *duty, int patience_s);

int store_make_folder(const char *folder, struct error *err);

/* -ENOENT unless the place has a site's tables, for commands that must not make empty ones. */
int store_find(const char *place, struct error *err);

/* A consistent copy, while others write. The schema is left as it is. The file appears when whole.
 */
int store_backup(const char *place, const char *path, struct error *err);

int64_t store_size_bytes(struct store *store);

static inline int64_t floor_to(int64_t value, int64_t step)
{
    return value - (value % step + step) % step;
}

static inline int64_t ceil_to(int64_t value, int64_t step)
{
    return floor_to(value + step - 1, step);
}
