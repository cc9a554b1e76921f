/* The one place where two readings of a counter become an amount. */
#pragma once

#include "channel/channel.h"

/* No counter that can wrap goes unread for longer. */
#define WRAP_GUARD_NS INT64_C(30000000000)

/* All zero before the first reading. */
struct counter {
    bool started;
    uint64_t raw;
    int64_t read_ns;    /* when raw was read */
    int64_t changed_ns; /* when it was first seen to have that value */
    uint64_t remainder; /* what scaling has rounded off so far, so that no fraction is lost */
    uint64_t last_amount;
    int64_t last_span_ns;
    uint64_t fell_from; /* an energy counter's value before a reset, until it moves again */
};

enum delta {
    DELTA_FIRST,     /* nothing to compare with yet */
    DELTA_OK,        /* *amount accrued since the reading before */
    DELTA_RESET,     /* it fell, and no wrap explains that */
    DELTA_JUMP,      /* it rose faster than the device can draw power, or undid a reset */
    DELTA_AMBIGUOUS, /* it went unread for so long that a wrap may have been missed */
};

/* Hardware updates its counters in steps, so a reading may hold more than its own interval. */
#define UPDATE_SLACK_NS INT64_C(1000000000)

/* The part of counter_delta that is not inline. */
enum delta counter_delta_rare(struct counter *counter, const struct channel *channel,
                              int64_t time_ns, uint64_t raw, uint64_t *amount);

/* Nearly always, it has risen by a plausible amount, in no more than the usual time. */
static inline bool counter_delta_usual(struct counter *counter, const struct channel *channel,
                                       int64_t time_ns, uint64_t raw, uint64_t *amount)
{
    int64_t span_ns = time_ns - counter->read_ns, step;
    if (!counter->started || counter->fell_from || raw <= counter->raw || channel->scale_den != 1 ||
        span_ns > 2 * counter->last_span_ns ||
        __builtin_mul_overflow(raw - counter->raw, channel->scale_num, &step) ||
        (channel->max_power_w && (double)step > (double)(int64_t)channel->max_power_w *
                                                    (double)(span_ns + UPDATE_SLACK_NS) * 1e-3))
        return false;
    *amount = counter->last_amount = (uint64_t)step;
    counter->last_span_ns = span_ns;
    counter->raw = raw;
    counter->changed_ns = counter->read_ns = time_ns;
    return true;
}

/* Takes the next valid reading. The amount is in the metric's unit, and 0 unless DELTA_OK. */
static inline enum delta counter_delta(struct counter *counter, const struct channel *channel,
                                       int64_t time_ns, uint64_t raw, uint64_t *amount)
{
    return counter_delta_usual(counter, channel, time_ns, raw, amount)
               ? DELTA_OK
               : counter_delta_rare(counter, channel, time_ns, raw, amount);
}

/* How long an energy or power channel may go unread; INT64_MAX for the others. */
int64_t channel_longest_period_ns(const struct channel *channel);
