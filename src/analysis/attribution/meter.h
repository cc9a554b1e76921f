/*
 * One device's energy, handed out interval by interval while the readings still come. What is
 * handed out on an estimate is set against the next true reading, so the total stays the counter's.
 */
#pragma once

#include "analysis/result.h"
#include "channel/delta.h"

/* What must outlast a restart. All zero at first. */
struct meter_memory {
    struct counter counter;
    int64_t known_ns; /* up to when the energy is known; 0 before the first reading */
    int64_t owed_uj;  /* known and not yet handed out; negative after too high an estimate */
    double rate_w, rate_s;
    int64_t power_ns; /* of the last valid power reading; 0 if none */
    double power_w;
    bool by_power; /* the counter is absent or not believed */
    bool has_moved;
};

struct meter {
    struct channel energy, power; /* with a scale of 0 where the device has none */
    int64_t patience_ns;          /* a longer silence is a gap */
    bool may_rest;                /* it can truly read 0 W or stand still, as a sleeping GPU does */
    bool lags;                    /* its readings come after the ticks, as a BMC's do */
    struct meter_memory memory;

    const char *trouble; /* the latest, for a person; the caller clears it */
    bool missed, was_fresh, was_known, rebooted;
    unsigned moves; /* readings in a row at which its counter had grown */
    double before_boot_w;
    int64_t gap_ns;
    int64_t pace_ns;        /* between its last two readings */
    int64_t first_drawn_ns; /* in this process */
    int64_t trial_ns;       /* in which counter and power are compared */
    double trial_counter_uj, trial_power_uj;
    unsigned trials_passed;
};

struct draw {
    struct energy energy;
    int64_t gap_ns;   /* at most the interval */
    int64_t ahead_uj; /* handed out on too high an estimate, and yet to be kept back */
    bool working;
    bool goes_on;    /* it was read before the interval, so what it lacks now comes later */
    bool is_awaited; /* the reading that would tell of this interval has not come */
    bool timely;     /* the energy is this interval's own, with nothing held back or made up for */
};

/* Times never fall. */
void meter_feed(struct meter *meter, int64_t time_ns, struct reading energy, struct reading power);

/* Hands out what has accrued up to the end of the interval. */
struct draw meter_draw(struct meter *meter, int64_t begin_ns, int64_t end_ns);

/* Carries on from an earlier process's memory, whose clock was `shift_ns` behind this one's. */
void meter_resume(struct meter *meter, const struct meter_memory *memory, int64_t shift_ns,
                  bool rebooted);
