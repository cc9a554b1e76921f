/*
 * One component's energy since a step began. The agent and its stand-in each give running totals of
 * some stretch of time; this joins the stretches, so that no time counts twice and none as nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum teller {
    TELLER_AGENT,
    TELLER_STAND_IN,
    TELLER_COUNT
};

/* Times are monotonic. */
struct stretch {
    int64_t from_ns, until_ns;
    double joules;
    int64_t gap_ns; /* in which the meters gave nothing: the teller guessed, or left it out */
};

/* A teller's latest stretch. One with the same beginning is that stretch, grown. */
struct thread {
    bool is_known;
    int64_t from_ns;
    double other_joules; /* the tally less the stretch */
    int64_t other_ns, other_gap_ns;
    struct stretch mark; /* from which the power is next worked out */
};

/* Set the first two, and zero the rest. */
struct tally {
    int64_t begin_ns;
    bool drops_past; /* else a first stretch that began earlier counts whole, as a job's does */

    bool has_any;
    double joules; /* in measured_ns, which ends at until_ns and may have holes */
    int64_t measured_ns, until_ns;
    int64_t gap_ns; /* of measured_ns */
    struct thread threads[TELLER_COUNT];
    double watts; /* over the last second or more */
    bool has_watts;
};

void tally_take(struct tally *tally, enum teller teller, struct stretch stretch);

/* Holes are filled at the mean power, and the time since the last reading at the latest. */
double tally_joules(const struct tally *tally, int64_t now_ns);

/* The time that is filled in so, and that of the gaps. */
int64_t tally_guessed_ns(const struct tally *tally, int64_t now_ns);

/* Whether enough is measured for the figure to be given. */
bool tally_is_sound(const struct tally *tally, int64_t now_ns);

/* The same, going only by the time that a teller has covered. */
bool tally_has_few_gaps(const struct tally *tally);

/* Over the time that was measured. */
double tally_mean_watts(const struct tally *tally);
