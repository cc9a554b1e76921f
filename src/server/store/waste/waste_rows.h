/* The blobs of waste_jobs and waste_days. */
#pragma once

#include "server/store/internal.h"
#include "server/store/waste/waste.h"

/* A job's blob has these, and then for each quarter hour its start and its millijoules. */
struct job_stakes {
    unsigned kinds, measured, modelled;
    double energy_j; /* the job's */
    double shares[ADVICE_KINDS];
};

void job_stakes_write(const struct job_stakes *stakes, struct bytes *bytes);
void job_stakes_read(struct job_stakes *stakes, struct reader *reader);

/*
 * A day's blob is a list of cells that are not 0, in the order of their places. A place is a series
 * times DAY_QUARTERS, plus a quarter. The database holds these numbers.
 */
#define MOST_KINDS 16
enum waste_series {
    SERIES_BOUND,                                 /* + kind: no job's stake in mJ is above it */
    SERIES_BOUND_OF_ALL = MOST_KINDS,             /* nor are its stakes together */
    SERIES_ENERGY,                                /* + 2 * kind + modelled: mJ */
    SERIES_JOBS = SERIES_ENERGY + 2 * MOST_KINDS, /* + kinds + (measured << MOST_KINDS) */
};
_Static_assert(ADVICE_KINDS <= MOST_KINDS, "each kind has its series");

struct cell {
    int64_t place, value;
};

/* The cell holds the one before, or zeros. False at the end. */
static inline bool cell_read(struct cell *cell, struct reader *reader)
{
    if (!reader_has_more(reader))
        return false;
    wide step = reader_number(reader);
    reader->bad |= step < 0 || step > INT64_MAX / 2 - cell->place;
    cell->place += reader->bad ? 0 : (int64_t)step;
    cell->value = (int64_t)reader_number(reader);
    return !reader->bad;
}

struct waste_change {
    int64_t subject, day_s;
    struct cell cell;
};

struct waste_changes {
    struct waste_change *items;
    size_t count;
};

/* What a job's blob adds to the days, or with a sign of -1 takes from them. */
void waste_post(struct store *store, int64_t subject, int64_t end_s, struct reader blob, int sign,
                struct waste_changes *changes);

/* Writes each day once, and clears the changes. */
void waste_flush(struct store *store, struct waste_changes *changes);
