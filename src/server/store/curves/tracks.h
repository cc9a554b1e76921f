/* The curves of one hour, and their coded form. */
#pragma once

#include "server/store/bytes.h"
#include "server/store/curves/curves.h"

#define TRACK_MOST_VALUE (INT64_C(1) << 55) /* the ledger's highest, and room for rounding */

/* Has a slot for each step of the hour, which holds the value + 1, or 0 if there is none. */
struct track {
    enum ledger_quantity quantity;
    char device[48];
    int64_t step_s;
    int64_t *values;
    int64_t *peaks; /* NULL unless values are means of several; else how far the peak lay above */
};

struct tracks {
    struct track *items;
    size_t count;
};

/* Codes the part of an agent's series that lies in the hour. */
void tracks_write_series(const struct ledger_series *series, int64_t hour_s, struct bytes *bytes);
void tracks_write(const struct tracks *tracks, struct bytes *bytes);

/* Fills only the slots that are empty, so read the latest first. */
void tracks_read(struct tracks *tracks, struct reader *reader);

void tracks_fold(const struct tracks *tracks, int64_t hour_s, struct plot *plot);

/* Codes a plot of one hour, with its peaks. */
void tracks_write_plot(const struct plot *plot, struct bytes *bytes);
void tracks_clear(struct tracks *tracks);
