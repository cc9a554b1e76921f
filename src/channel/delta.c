#include "channel/delta.h"

#include "base/clock.h"

static double scaled(const struct channel *channel, uint64_t raw)
{
    return (double)raw * (double)channel->scale_num / (double)channel->scale_den;
}

static double most_uj(const struct channel *channel, int64_t span_ns)
{
    return (double)channel->max_power_w * (double)span_ns * 1e-3;
}

/* Whether the counter may have gone all the way round, on top of the amount that it shows. */
static bool may_hide_wrap(const struct counter *counter, const struct channel *channel,
                          int64_t span_ns, uint64_t amount)
{
    if (!channel->range || span_ns <= 2 * counter->last_span_ns)
        return false;
    double range = scaled(channel, channel->range);
    if (most_uj(channel, span_ns) < (double)amount + range)
        return false;
    if (span_ns > 2 * WRAP_GUARD_NS)
        return true;
    return counter->last_span_ns > 0 &&
           (double)counter->last_amount * (double)span_ns / (double)counter->last_span_ns >
               (double)amount + range / 2;
}

static bool to_unit(const struct channel *channel, uint64_t raw, uint64_t *remainder,
                    uint64_t *amount)
{
    if (channel->scale_den == 1)
        return !__builtin_mul_overflow(raw, channel->scale_num, amount);
    unsigned __int128 product = (unsigned __int128)raw * channel->scale_num + *remainder;
    unsigned __int128 quotient = product / channel->scale_den;
    *amount = (uint64_t)quotient;
    *remainder = (uint64_t)(product - quotient * channel->scale_den);
    return quotient <= UINT64_MAX;
}

static enum delta judge(struct counter *counter, const struct channel *channel, int64_t time_ns,
                        uint64_t raw, uint64_t *amount)
{
    bool fell = raw < counter->raw;
    if (fell && channel->range < counter->raw)
        return DELTA_RESET;
    /* The reset was a false reading, and this rise holds all that the counter ever counted. */
    if (counter->fell_from && raw >= counter->fell_from)
        return DELTA_JUMP;
    uint64_t step = raw - counter->raw + (fell ? channel->range : 0);
    bool plausible =
        to_unit(channel, step, &counter->remainder, amount) &&
        (!channel->max_power_w ||
         (double)*amount <= most_uj(channel, time_ns - counter->changed_ns + UPDATE_SLACK_NS));
    if (!plausible)
        return fell ? DELTA_RESET : DELTA_JUMP;
    int64_t span_ns = time_ns - counter->read_ns;
    if (may_hide_wrap(counter, channel, span_ns, *amount))
        return DELTA_AMBIGUOUS;
    counter->last_amount = *amount;
    counter->last_span_ns = span_ns;
    return DELTA_OK;
}

enum delta counter_delta_rare(struct counter *counter, const struct channel *channel,
                              int64_t time_ns, uint64_t raw, uint64_t *amount)
{
    enum delta delta =
        counter->started ? judge(counter, channel, time_ns, raw, amount) : DELTA_FIRST;
    if (delta != DELTA_OK)
        *amount = 0;
    if (!counter->started || raw != counter->raw) {
        counter->changed_ns = time_ns;
        bool energy_reset = delta == DELTA_RESET && channel->metric == METRIC_ENERGY;
        counter->fell_from = energy_reset ? counter->raw : 0;
    }
    counter->started = true;
    counter->raw = raw;
    counter->read_ns = time_ns;
    return delta;
}

int64_t channel_longest_period_ns(const struct channel *channel)
{
    if (channel->metric != METRIC_ENERGY && channel->metric != METRIC_POWER)
        return INT64_MAX;
    if (!channel->range || !channel->max_power_w)
        return WRAP_GUARD_NS;
    double safe_ns = 0.9 * scaled(channel, channel->range) / most_uj(channel, 1);
    if (safe_ns < 10.0 * NS_PER_MS)
        return 10 * NS_PER_MS;
    return safe_ns < (double)WRAP_GUARD_NS ? (int64_t)safe_ns : WRAP_GUARD_NS;
}
