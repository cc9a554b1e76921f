#include "analysis/tally.h"

#include <math.h>

#include "base/clock.h"

/* A gap takes the mean of the rates over at least this long on either side of it. */
#define NEIGHBOUR_NS (500 * NS_PER_MS)

#define RARE __attribute__((noinline))

/* Narrows an interval to the window. False if nothing of it lies there. */
static inline bool clip(const struct window *window, int64_t *begin_ns, int64_t *end_ns)
{
    bool instant = *begin_ns == *end_ns;
    *begin_ns = *begin_ns > window->from_ns ? *begin_ns : window->from_ns;
    *end_ns = *end_ns < window->to_ns ? *end_ns : window->to_ns;
    return *begin_ns < *end_ns || (instant && *begin_ns == *end_ns);
}

static inline void add_to_timeline(struct tally *tally, const struct window *window,
                                   int64_t begin_ns, int64_t end_ns, double amount)
{
    if (tally->keeps_timeline)
        timeline_add(&tally->timeline, begin_ns - window->from_ns, end_ns - window->from_ns,
                     amount);
}

static inline uint64_t whole(double amount)
{
    return (uint64_t)(int64_t)(amount <= 0 ? 0 : amount < 1e18 ? amount + 0.5 : 1e18);
}

/* Rounds both ends from the interval's start, so that adjoining windows add up exactly. */
static uint64_t part_until(uint64_t amount, int64_t elapsed_ns, int64_t span_ns)
{
    return (uint64_t)((unsigned __int128)amount * (uint64_t)elapsed_ns / (uint64_t)span_ns);
}

__attribute__((always_inline)) static inline void credit(struct tally *tally,
                                                         const struct window *window,
                                                         int64_t begin_ns, int64_t end_ns,
                                                         uint64_t amount, int64_t *time_ns)
{
    int64_t from_ns = begin_ns, to_ns = end_ns;
    if (!clip(window, &from_ns, &to_ns))
        return;
    if (end_ns > begin_ns && to_ns - from_ns != end_ns - begin_ns)
        amount = part_until(amount, to_ns - begin_ns, end_ns - begin_ns) -
                 part_until(amount, from_ns - begin_ns, end_ns - begin_ns);
    tally->amount += amount;
    *time_ns += to_ns - from_ns;
    add_to_timeline(tally, window, from_ns, to_ns, (double)amount);
    if (tally->tracing == TRACING_AMOUNT)
        trace_add(&tally->trace, (struct stretch){from_ns, to_ns, (double)amount});
}

static struct rate latest_rate(const struct tally *tally)
{
    return (struct rate){tally->older.amount + tally->recent.amount,
                         tally->older.span_ns + tally->recent.span_ns};
}

RARE static void close_gap(struct tally *tally, const struct window *window, bool at_edge)
{
    /* A neighbour too short to tell a rate weighs less. */
    const struct rate sides[] = {tally->before_gap, latest_rate(tally)};
    double weighted = 0, weights = 0;
    for (int i = 0; i < 2; i++) {
        double weight = (double)(sides[i].span_ns < NEIGHBOUR_NS ? sides[i].span_ns : NEIGHBOUR_NS);
        weighted += weight > 0 ? weight * sides[i].amount / (double)sides[i].span_ns : 0;
        weights += weight;
    }
    tally->has_gap = false;
    if (weights <= 0)
        return;
    int64_t span_ns = tally->gap_end_ns - tally->gap_begin_ns;
    bool slight = (at_edge || !tally->before_gap.span_ns) && span_ns <= tally->edge_slack_ns;
    credit(tally, window, tally->gap_begin_ns, tally->gap_end_ns,
           whole(weighted / weights * (double)span_ns),
           slight ? &tally->measured_ns : &tally->bridged_ns);
}

RARE static void open_gap(struct tally *tally, const struct window *window, int64_t end_ns)
{
    int64_t begin_ns = tally->has_measured ? tally->measured_to_ns : window->start_ns;
    /* Bytes and events come in bursts, so their neighbours say nothing of a gap. */
    enum metric metric = tally->channel.metric;
    bool steady = metric == METRIC_ENERGY || metric == METRIC_POWER || metric == METRIC_CPU_BUSY ||
                  metric == METRIC_CPU_TOTAL;
    if (end_ns <= begin_ns || !steady)
        return;
    if (tally->has_gap)
        close_gap(tally, window, false);
    tally->has_gap = true;
    tally->gap_begin_ns = begin_ns;
    tally->gap_end_ns = end_ns;
    tally->before_gap = latest_rate(tally);
    tally->older = tally->recent = (struct rate){0};
}

/* Notes a measured interval, for the sake of the gaps beside it. */
__attribute__((always_inline)) static inline void follow_rate(struct tally *tally,
                                                              const struct window *window,
                                                              int64_t begin_ns, int64_t end_ns,
                                                              double amount)
{
    if (begin_ns != tally->measured_to_ns || !tally->has_measured)
        open_gap(tally, window, begin_ns);
    tally->has_measured = true;
    tally->measured_to_ns = end_ns;
    struct rate recent = {tally->recent.amount + amount, tally->recent.span_ns + end_ns - begin_ns};
    if (recent.span_ns < NEIGHBOUR_NS) {
        tally->recent = recent;
        return;
    }
    tally->older = recent;
    tally->recent = (struct rate){0};
    if (tally->has_gap)
        close_gap(tally, window, false);
}

static void note_trouble(struct tally *tally, const struct window *window, int64_t begin_ns,
                         int64_t end_ns, enum trouble trouble)
{
    if (clip(window, &begin_ns, &end_ns))
        tally->troubles |= trouble;
}

static void add_counter(struct tally *tally, const struct window *window, int64_t time_ns,
                        uint64_t raw)
{
    int64_t begin_ns = tally->counter.read_ns;
    uint64_t amount;
    enum delta delta = counter_delta(&tally->counter, &tally->channel, time_ns, raw, &amount);
    if (delta == DELTA_OK) {
        credit(tally, window, begin_ns, time_ns, amount, &tally->measured_ns);
        follow_rate(tally, window, begin_ns, time_ns, (double)amount);
        int64_t still_ns = time_ns - tally->counter.changed_ns;
        if (still_ns > tally->longest_still_ns && clip(window, &begin_ns, &time_ns))
            tally->longest_still_ns = still_ns;
    } else if (delta != DELTA_FIRST) {
        note_trouble(tally, window, begin_ns, time_ns,
                     delta == DELTA_RESET  ? TROUBLE_RESET
                     : delta == DELTA_JUMP ? TROUBLE_JUMP
                                           : TROUBLE_AMBIGUOUS);
    }
}

static inline void raise_max(struct tally *tally, double value)
{
    if (!tally->has_max || value > tally->max)
        tally->max = value;
    tally->has_max = true;
}

/* The area under the line from the last reading to this one, up to a time between them. */
static inline double area_until(const struct tally *tally, int64_t time_ns, double value,
                                int64_t until_ns)
{
    double elapsed_ns = (double)(until_ns - tally->last_ns);
    if (until_ns != time_ns)
        value = tally->last_value +
                (value - tally->last_value) * elapsed_ns / (double)(time_ns - tally->last_ns);
    return (tally->last_value + value) / 2 * elapsed_ns;
}

/* Traces the part from from_ns to to_ns of the line from the last reading to this one. */
RARE static void trace_line(struct tally *tally, int64_t time_ns, double value, int64_t from_ns,
                            int64_t to_ns, double amount)
{
    double slope = (value - tally->last_value) / (double)(time_ns - tally->last_ns);
    double first = tally->last_value + slope * (double)(from_ns - tally->last_ns);
    double last = value - slope * (double)(time_ns - to_ns);
    if (tally->tracing == TRACING_LEVEL)
        amount = tally->channel.kind == CHANNEL_PEAK ? value : first > last ? first : last;
    trace_add(&tally->trace,
              (struct stretch){from_ns, to_ns, amount,
                               first + last > 0 ? (last - first) / (first + last) : 0});
}

/* The trapezoid between this reading and the last, as far as it lies in the window. */
static inline void integrate(struct tally *tally, const struct window *window, int64_t time_ns,
                             double value)
{
    int64_t span_ns = time_ns - tally->last_ns, from_ns = tally->last_ns, to_ns = time_ns;
    double before = 0, through = area_until(tally, time_ns, value, time_ns);
    /* Rounding follows the whole run, whatever the window, so that adjoining windows add up. */
    double carried_uj = tally->fraction_uj;
    bool is_power = tally->channel.metric == METRIC_POWER;
    if (is_power) {
        follow_rate(tally, window, from_ns, to_ns, through * 1e-9);
        tally->fraction_uj += through * 1e-9 - (double)(int64_t)whole(through * 1e-9 + carried_uj);
    }
    if (!span_ns || !clip(window, &from_ns, &to_ns))
        return;
    if (to_ns - from_ns != span_ns) {
        before = area_until(tally, time_ns, value, from_ns);
        through = area_until(tally, time_ns, value, to_ns);
        raise_max(tally, tally->channel.kind == CHANNEL_PEAK
                             ? value
                             : (through - before) / (double)(to_ns - from_ns));
    }
    tally->integral += through - before;
    if (tally->missed || span_ns > tally->hole_ns)
        tally->bridged_ns += to_ns - from_ns;
    else
        tally->measured_ns += to_ns - from_ns;
    if (is_power)
        tally->amount += whole(through * 1e-9 + carried_uj) -
                         (before > 0 ? whole(before * 1e-9 + carried_uj) : 0);
    double amount = (through - before) * (is_power ? 1e-9 : 1);
    add_to_timeline(tally, window, from_ns, to_ns, amount);
    if (tally->tracing)
        trace_line(tally, time_ns, value, from_ns, to_ns, amount);
}

static void add_gauge(struct tally *tally, const struct window *window, int64_t time_ns,
                      uint64_t raw)
{
    const struct channel *channel = &tally->channel;
    double value = channel->metric == METRIC_TEMPERATURE ? (double)(int64_t)raw : (double)raw;
    value *= (double)channel->scale_num;
    if (channel->scale_den != 1)
        value /= (double)channel->scale_den;
    if (channel->max_power_w && value > (double)channel->max_power_w * 1e6) {
        note_trouble(tally, window, time_ns, time_ns, TROUBLE_IMPOSSIBLE);
        tally->missed = true;
        return;
    }
    if (tally->has_last)
        integrate(tally, window, time_ns, value);
    /* A peak at the window's first moment belongs to the time before it. */
    if (time_ns >= window->from_ns + (channel->kind == CHANNEL_PEAK) && time_ns <= window->to_ns)
        raise_max(tally, value);
    tally->has_last = true;
    tally->missed = false;
    tally->last_ns = time_ns;
    tally->last_value = value;
}

void tally_add(struct tally *tally, const struct window *window, int64_t time_ns,
               struct reading reading)
{
    if (!reading.valid)
        tally->missed = true;
    else if (tally->channel.kind == CHANNEL_COUNTER)
        add_counter(tally, window, time_ns, reading.raw);
    else
        add_gauge(tally, window, time_ns, reading.raw);
}

void tally_finish(struct tally *tally, const struct window *window, int64_t end_ns)
{
    if (tally->has_gap)
        close_gap(tally, window, false);
    if (tally->has_measured)
        open_gap(tally, window, end_ns);
    if (tally->has_gap)
        close_gap(tally, window, true);
}

bool tally_has_span(const struct tally *tally)
{
    return tally && tally->measured_ns + tally->bridged_ns > 0;
}

double tally_amount(const struct tally *tally)
{
    return tally_has_span(tally) ? (double)tally->amount : NAN;
}

double tally_mean(const struct tally *tally)
{
    return tally_has_span(tally)
               ? tally->integral / (double)(tally->measured_ns + tally->bridged_ns)
               : NAN;
}

double tally_max(const struct tally *tally)
{
    return tally && tally->has_max ? tally->max : NAN;
}
