/* Builds a curve on a fixed grid of time from intervals of any length. */
#pragma once

#include "ledger/records.h"

struct trail {
    struct ledger_series series; /* the finished points that have not been sent */
    int64_t open_ns;             /* where the unfinished point begins */
    double sum, weight;
};

void trail_init(struct trail *trail, enum ledger_quantity quantity, const char *device,
                unsigned step_s);
void trail_clear(struct trail *trail);

/* The value, in the quantity's unit, held between two Unix times. NAN adds nothing. */
void trail_add(struct trail *trail, int64_t from_ns, int64_t to_ns, double value);

/* Makes a point of whatever there is, at a job's end. */
void trail_finish(struct trail *trail);

/* Lends the finished points to a list of curves, if there are any. False without memory. */
bool trail_lend(const struct trail *trail, struct ledger_series **curves, size_t *count);

/* The least step on the grid that is no shorter than the period. */
unsigned trail_step_s(int64_t period_ns);

static inline double trail_power(uint64_t uj, int64_t span_ns)
{
    return (double)uj * 1e4 / (double)span_ns;
}

static inline double trail_scaled(uint64_t value, double factor)
{
    return value == LEDGER_UNKNOWN ? NAN : (double)value * factor;
}
