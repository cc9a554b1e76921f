/* Adds up one channel's readings as they come, within a window of time. */
#pragma once

#include "analysis/timeline.h"
#include "analysis/trace.h"
#include "channel/catalog.h"
#include "channel/delta.h"

struct window {
    int64_t start_ns;       /* of the run */
    int64_t from_ns, to_ns; /* the part of it that counts */
};

enum trouble {
    TROUBLE_RESET = 1,
    TROUBLE_JUMP = 2,
    TROUBLE_AMBIGUOUS = 4,
    TROUBLE_IMPOSSIBLE = 8, /* a power reading above the device's limit */
    TROUBLE_FROZEN = 16,    /* a counter stopped, and did not catch up */
    TROUBLE_ZERO = 32,      /* 0 W from a device that cannot be off */
};

struct rate {
    double amount;
    int64_t span_ns;
};

enum tracing {
    TRACING_NONE,
    TRACING_AMOUNT, /* as the timeline has it */
    TRACING_LEVEL,
};

struct tally {
    struct channel channel;
    int64_t hole_ns; /* power readings further apart than this leave a gap between them */
    bool keeps_timeline;
    enum tracing tracing;
    bool always_grows, never_zero; /* see tally_suit_device */
    bool plain;                    /* nothing is pending, so a usual reading is simply added */

    /* Results, for the window. */
    uint64_t amount; /* a counter's growth; for power, microjoules */
    double integral; /* a gauge's value times nanoseconds */
    int64_t measured_ns, bridged_ns;
    bool has_max;
    double max;
    int64_t longest_still_ns; /* that a counter stayed at one value */
    unsigned troubles;
    struct timeline timeline; /* of the amount, or of the integral */
    struct trace trace;

    struct counter counter;
    bool has_last, missed;
    int64_t last_ns;
    double last_value, fraction_uj;

    /* What a counter's standstill, or its fall to 0, means shows only in the reading after. */
    unsigned moves;
    bool has_still, has_zeros;
    int64_t longest_pause_ns; /* between its moves so far */
    int64_t first_zero_ns, last_zero_ns;

    /* An unmeasured stretch waits here until the rate after it is known. */
    bool has_measured, has_gap;
    int64_t measured_to_ns, gap_begin_ns, gap_end_ns;
    struct rate before_gap, older, recent;
    int64_t edge_slack_ns; /* so much may be missing at either end without counting as a gap */
};

/* Sets what may be expected of the channel's device. Before the first reading. */
void tally_suit_device(struct tally *tally, const struct catalog *catalog);

/* A reading for each of so many tallies. Times never fall. */
void tally_add_each(struct tally *tallies, size_t count, const struct window *window,
                    int64_t time_ns, const struct reading *readings);

static inline void tally_add(struct tally *tally, const struct window *window, int64_t time_ns,
                             struct reading reading)
{
    tally_add_each(tally, 1, window, time_ns, &reading);
}

/* Bridges whatever is still missing up to end_ns, where the run ended. */
void tally_finish(struct tally *tally, const struct window *window, int64_t end_ns);

/* These take NULL, for a channel that does not exist, and give NAN where there is no value. */
bool tally_has_span(const struct tally *tally);
double tally_amount(const struct tally *tally);
double tally_mean(const struct tally *tally);
double tally_max(const struct tally *tally);
double tally_last(const struct tally *tally); /* a gauge's, whatever the window */
