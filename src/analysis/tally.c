#include "analysis/tally.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* A gap takes the mean of the rates over at least this long on either side of it. */
#define NEIGHBOUR_NS (500 * NS_PER_MS)

/* A counter that has moved so often is frozen if it then stands still for so long. */
#define STEADY_MOVES 3
#define FROZEN_NS (2 * NS_PER_S)
#define FROZEN_PAUSES 4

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

static void credit(struct tally *tally, const struct window *window, int64_t begin_ns,
                   int64_t end_ns, uint64_t amount, int64_t *time_ns)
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

/* Whether that made the rate long enough to go by. */
static inline bool add_to_rate(struct tally *tally, int64_t begin_ns, int64_t end_ns, double amount)
{
    tally->measured_to_ns = end_ns;
    struct rate recent = {tally->recent.amount + amount, tally->recent.span_ns + end_ns - begin_ns};
    if (recent.span_ns < NEIGHBOUR_NS) {
        tally->recent = recent;
        return false;
    }
    tally->older = recent;
    tally->recent = (struct rate){0};
    return true;
}

/* Notes a measured interval, for the sake of the gaps beside it. */
static void follow_rate(struct tally *tally, const struct window *window, int64_t begin_ns,
                        int64_t end_ns, double amount)
{
    if (begin_ns != tally->measured_to_ns || !tally->has_measured)
        open_gap(tally, window, begin_ns);
    tally->has_measured = true;
    if (add_to_rate(tally, begin_ns, end_ns, amount) && tally->has_gap)
        close_gap(tally, window, false);
}

static void note_trouble(struct tally *tally, const struct window *window, int64_t begin_ns,
                         int64_t end_ns, enum trouble trouble)
{
    if (clip(window, &begin_ns, &end_ns))
        tally->troubles |= trouble;
}

static bool is_frozen(const struct tally *tally, const struct counter *counter)
{
    int64_t still_ns = counter->read_ns - counter->changed_ns;
    return still_ns >= FROZEN_NS && still_ns / FROZEN_PAUSES > tally->longest_pause_ns;
}

/*
 * At the earlier power, the amount took as long as the whole standstill if the counter caught up,
 * and as long as the last interval if not. The nearer of the two, by ratio, is believed.
 */
static bool has_caught_up(const struct tally *tally, const struct counter *before, int64_t time_ns,
                          uint64_t amount)
{
    struct rate rate = latest_rate(tally);
    if (rate.amount <= 0)
        return true;
    double took_ns = (double)amount * (double)rate.span_ns / rate.amount;
    return took_ns * took_ns >
           (double)(time_ns - before->read_ns) * (double)(time_ns - before->changed_ns);
}

/* A standstill that lasted up to the reading `before`, and that this amount ended at time_ns. */
static void settle_still(struct tally *tally, const struct window *window,
                         const struct counter *before, int64_t time_ns, uint64_t amount)
{
    int64_t begin_ns = before->changed_ns;
    tally->has_still = false;
    if (!is_frozen(tally, before)) {
        credit(tally, window, begin_ns, before->read_ns, 0, &tally->measured_ns);
        credit(tally, window, before->read_ns, time_ns, amount, &tally->measured_ns);
    } else if (has_caught_up(tally, before, time_ns, amount)) {
        credit(tally, window, begin_ns, time_ns, amount, &tally->measured_ns);
    } else {
        note_trouble(tally, window, begin_ns, time_ns, TROUBLE_FROZEN);
        return;
    }
    follow_rate(tally, window, begin_ns, time_ns, (double)amount);
}

static void note_still(struct tally *tally, const struct window *window, int64_t begin_ns,
                       int64_t end_ns)
{
    int64_t still_ns = end_ns - tally->counter.changed_ns;
    if (still_ns > tally->longest_still_ns && clip(window, &begin_ns, &end_ns))
        tally->longest_still_ns = still_ns;
}

/* The first pause is not known in full, and a freeze says nothing of the counter's habits. */
static void note_move(struct tally *tally, const struct counter *before)
{
    int64_t pause_ns = before->read_ns - before->changed_ns;
    if (tally->moves && pause_ns > tally->longest_pause_ns &&
        !(tally->moves >= STEADY_MOVES && is_frozen(tally, before)))
        tally->longest_pause_ns = pause_ns;
    tally->moves += tally->moves < STEADY_MOVES;
}

static void take_counter(struct tally *tally, const struct window *window, int64_t time_ns,
                         uint64_t raw)
{
    const struct counter before = tally->counter;
    uint64_t amount;
    enum delta delta = counter_delta(&tally->counter, &tally->channel, time_ns, raw, &amount);
    bool sound = delta == DELTA_OK, still = sound && raw == before.raw;
    if (still)
        note_still(tally, window, before.read_ns, time_ns);
    if (still && tally->always_grows && tally->moves >= STEADY_MOVES &&
        (tally->has_still || before.read_ns == before.changed_ns)) {
        tally->has_still = true;
    } else if (tally->has_still) {
        settle_still(tally, window, &before, sound ? time_ns : before.read_ns, amount);
    } else if (sound) {
        credit(tally, window, before.read_ns, time_ns, amount, &tally->measured_ns);
        follow_rate(tally, window, before.read_ns, time_ns, (double)amount);
    }
    if (sound && !still)
        note_move(tally, &before);
    if (!sound && delta != DELTA_FIRST)
        note_trouble(tally, window, before.read_ns, time_ns,
                     delta == DELTA_RESET  ? TROUBLE_RESET
                     : delta == DELTA_JUMP ? TROUBLE_JUMP
                                           : TROUBLE_AMBIGUOUS);
}

static void believe_zeros(struct tally *tally, const struct window *window)
{
    take_counter(tally, window, tally->first_zero_ns, 0);
    take_counter(tally, window, tally->last_zero_ns, 0);
}

/* A driver may answer 0 when a read fails. If the counter then goes on as before, it was that. */
static void add_counter(struct tally *tally, const struct window *window, int64_t time_ns,
                        uint64_t raw)
{
    if (!raw && tally->counter.raw && tally->channel.metric == METRIC_ENERGY) {
        tally->first_zero_ns = tally->has_zeros ? tally->first_zero_ns : time_ns;
        tally->last_zero_ns = time_ns;
        tally->has_zeros = true;
        return;
    }
    if (tally->has_zeros && raw < tally->counter.raw)
        believe_zeros(tally, window);
    tally->has_zeros = false;
    take_counter(tally, window, time_ns, raw);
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
static void integrate(struct tally *tally, const struct window *window, int64_t time_ns,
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

static inline bool is_impossible(const struct tally *tally, double value)
{
    int64_t most_w = (int64_t)tally->channel.max_power_w;
    return (most_w && value > (double)most_w * 1e6) || (tally->never_zero && value <= 0);
}

static void add_gauge(struct tally *tally, const struct window *window, int64_t time_ns,
                      uint64_t raw)
{
    const struct channel *channel = &tally->channel;
    double value = channel->metric == METRIC_TEMPERATURE ? (double)(int64_t)raw : (double)raw;
    value *= (double)channel->scale_num;
    if (channel->scale_den != 1)
        value /= (double)channel->scale_den;
    if (is_impossible(tally, value)) {
        note_trouble(tally, window, time_ns, time_ns, raw ? TROUBLE_IMPOSSIBLE : TROUBLE_ZERO);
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

static bool is_plain(const struct tally *tally, const struct window *window, int64_t time_ns)
{
    const struct channel *channel = &tally->channel;
    bool unbroken = tally->has_measured && tally->measured_to_ns == time_ns && !tally->has_gap;
    if (tally->tracing || time_ns < window->from_ns)
        return false;
    if (channel->kind == CHANNEL_COUNTER)
        return unbroken && tally->moves >= STEADY_MOVES && !tally->has_still && !tally->has_zeros &&
               tally->counter.read_ns == time_ns && tally->counter.changed_ns == time_ns;
    return (unbroken || channel->metric != METRIC_POWER) && tally->has_max && !tally->missed &&
           channel->scale_den == 1 && channel->scale_num <= INT64_MAX;
}

RARE static void add_any(struct tally *tally, const struct window *window, int64_t time_ns,
                         struct reading reading)
{
    if (!reading.valid)
        tally->missed = true;
    else if (tally->channel.kind == CHANNEL_COUNTER)
        add_counter(tally, window, time_ns, reading.raw);
    else
        add_gauge(tally, window, time_ns, reading.raw);
    tally->plain = is_plain(tally, window, time_ns);
}

/* These two are what add_any comes to for nearly every reading of a long run. */
static inline bool add_plain_counter(struct tally *tally, const struct window *window,
                                     int64_t time_ns, uint64_t raw)
{
    int64_t begin_ns = tally->counter.read_ns;
    uint64_t amount;
    if (!counter_delta_usual(&tally->counter, &tally->channel, time_ns, raw, &amount))
        return false;
    tally->amount += amount;
    tally->measured_ns += time_ns - begin_ns;
    add_to_rate(tally, begin_ns, time_ns, (double)(int64_t)amount);
    add_to_timeline(tally, window, begin_ns, time_ns, (double)(int64_t)amount);
    return true;
}

static inline bool add_plain_gauge(struct tally *tally, const struct window *window,
                                   int64_t time_ns, uint64_t raw)
{
    int64_t begin_ns = tally->last_ns, span_ns = time_ns - begin_ns;
    double value = (double)(int64_t)raw * (double)(int64_t)tally->channel.scale_num;
    if (raw > INT64_MAX || !span_ns || span_ns > tally->hole_ns || is_impossible(tally, value))
        return false;
    double amount = area_until(tally, time_ns, value, time_ns);
    tally->integral += amount;
    tally->measured_ns += span_ns;
    tally->max = value > tally->max ? value : tally->max;
    tally->last_ns = time_ns;
    tally->last_value = value;
    if (tally->channel.metric == METRIC_POWER) {
        amount *= 1e-9;
        uint64_t uj = whole(amount + tally->fraction_uj);
        tally->fraction_uj += amount - (double)(int64_t)uj;
        tally->amount += uj;
        add_to_rate(tally, begin_ns, time_ns, amount);
    }
    add_to_timeline(tally, window, begin_ns, time_ns, amount);
    return true;
}

void tally_add_each(struct tally *tallies, size_t count, const struct window *window,
                    int64_t time_ns, const struct reading *readings)
{
    bool inside = time_ns <= window->to_ns;
    for (struct tally *tally = tallies; tally < tallies + count; tally++, readings++) {
        bool added = inside && tally->plain && readings->valid &&
                     (tally->channel.kind == CHANNEL_COUNTER
                          ? add_plain_counter(tally, window, time_ns, readings->raw)
                          : add_plain_gauge(tally, window, time_ns, readings->raw));
        if (!added)
            add_any(tally, window, time_ns, *readings);
    }
}

void tally_suit_device(struct tally *tally, const struct catalog *catalog)
{
    const struct device *device = &catalog->devices[tally->channel.device];
    bool is_meter = device->kind < METERED_KINDS;
    /* An Intel GPU's counter stands still while the card is switched off. */
    tally->always_grows = is_meter && tally->channel.metric == METRIC_ENERGY &&
                          strcmp(catalog->source, "intel_gpu") != 0;
    /* Firmware answers 0 W when it has no reading. A GPU that sleeps, or a log, may mean it. */
    tally->never_zero = is_meter && tally->channel.metric == METRIC_POWER &&
                        device->kind != DEVICE_GPU && device->rank != RANK_BEST;
}

void tally_finish(struct tally *tally, const struct window *window, int64_t end_ns)
{
    if (tally->has_zeros)
        believe_zeros(tally, window);
    if (tally->has_still)
        settle_still(tally, window, &tally->counter, tally->counter.read_ns, 0);
    tally->has_zeros = tally->plain = false;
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

double tally_last(const struct tally *tally)
{
    return tally && tally->has_last && !tally->missed ? tally->last_value : NAN;
}
