/* The state and the unsent messages, on disk. One thread may commit while another sends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* In the order in which they are given up when there is no room. */
enum parcel_kind {
    PARCEL_REFUSED,
    PARCEL_INTERIM, /* the next repeats all its totals */
    PARCEL_FINAL,
};

/* One file: a message, or several with one sequence, a line each. */
struct parcel {
    uint64_t epoch, sequence;
    uint32_t blocks;
    enum parcel_kind kind;
};

struct spool;

/* Makes the folder and locks it. -EBUSY if another agent has it. */
int spool_open(const char *path, uint64_t limit_bytes, struct spool **result, struct error *err);
int spool_folder_fd(const struct spool *spool);

/* The caller frees it. NULL with errno set, to ENOENT if there is none. */
char *spool_read_state(const struct spool *spool);

/* Lists the parcels, and finishes or undoes a commit that a crash cut short, as the state says. */
void spool_recover(struct spool *spool, uint64_t epoch, uint64_t sequence);

/*
 * Keeps both or neither, whenever it is interrupted: a message ahead of the state would have its
 * energy booked again, and one behind it would be lost. Returns how many finals had to make room.
 */
int spool_commit(struct spool *spool, struct parcel parcel, const char *message, const char *state);

/* The oldest that has not been refused; or the first after another, if there is one. */
bool spool_next(struct spool *spool, const struct parcel *after, struct parcel *parcel);
char *spool_read(const struct spool *spool, const struct parcel *parcel);
void spool_remove(struct spool *spool, const struct parcel *parcel);
void spool_set_aside(struct spool *spool, const struct parcel *parcel);

uint64_t spool_count(struct spool *spool);
