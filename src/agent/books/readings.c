/* Takes in the sources' readings, and decides which meters to count. */
#include <string.h>

#include "agent/books/hardware.h"
#include "agent/log.h"
#include "base/clock.h"

ON_TICK static void feed_tap(struct tap *tap, int64_t time_ns, struct reading reading)
{
    const struct channel *channel = &tap->channel;
    uint64_t value = reading.raw * channel->scale_num;
    if (channel->kind == CHANNEL_COUNTER) {
        if (reading.valid &&
            counter_delta(&tap->counter, channel, time_ns, reading.raw, &value) == DELTA_OK)
            tap->value = (struct reading){tap->value.raw + value, true};
        return;
    }
    reading = (struct reading){value / channel->scale_den, reading.valid && value <= INT64_MAX};
    if (channel->kind == CHANNEL_GAUGE || (reading.valid && reading.raw >= tap->value.raw))
        tap->value = reading;
}

ON_TICK static struct reading at_place(const struct sample *sample, long place)
{
    return place < 0 ? (struct reading){0} : sample->readings[place];
}

ON_TICK void hardware_feed(struct hardware *hardware, int64_t time_ns, const struct sample *sample)
{
    struct feed *feed = &hardware->feeds[sample->source];
    if (!feed->is_announced || (feed->read_ns && time_ns < feed->read_ns))
        return;
    feed->read_ns = time_ns;
    for (size_t i = 0; i < feed->tap_count; i++)
        feed_tap(&feed->taps[i], time_ns, sample->readings[feed->taps[i].place]);
    EACH_INSTRUMENT (instrument, hardware) {
        if (instrument->feed == sample->source)
            meter_feed(&instrument->meter, time_ns, at_place(sample, instrument->energy_place),
                       at_place(sample, instrument->power_place));
    }
}

/* As in a report: the first rank whose meters all work; else the first with any that do. */
static enum rank best_rank(const struct hardware *hardware, enum device_kind kind)
{
    unsigned count[RANK_COUNT] = {0}, working[RANK_COUNT] = {0}, counted[RANK_COUNT] = {0};
    EACH_INSTRUMENT (instrument, hardware) {
        if (instrument->device.kind == kind) {
            count[instrument->device.rank]++;
            working[instrument->device.rank] += instrument->draw.working;
            counted[instrument->device.rank] += instrument->counted;
        }
    }
    /* Only a driver's meters can be matched to the GPUs that jobs hold. */
    if (kind == DEVICE_GPU && count[RANK_BEST])
        return RANK_BEST;
    enum rank best = RANK_COUNT;
    int best_score = 0;
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        int score = working[rank]   ? 3 + (working[rank] == count[rank])
                    : counted[rank] ? 2
                                    : count[rank] > 0;
        if (score > best_score) {
            best_score = score;
            best = rank;
        }
    }
    return best;
}

/* Names are package-1, package-1-die-0, socket-1. */
static bool socket_of(const struct instrument *instrument, unsigned *socket)
{
    const char *dash = strchr(instrument->device.name, '-');
    uint64_t number;
    if (!dash++ || !text_scan_u64(&dash, &number) || number >= MAX_SOCKETS)
        return false;
    *socket = (unsigned)number;
    return true;
}

static void form_pools(struct hardware *hardware)
{
    unsigned metered = 0, populated = 0;
    bool matched = true;
    EACH_INSTRUMENT (instrument, hardware) {
        if (!instrument->counted || instrument->device.kind != DEVICE_CPU)
            continue;
        if (socket_of(instrument, &instrument->socket))
            metered |= 1U << instrument->socket;
        else
            matched = false;
    }
    for (size_t i = 0; i < hardware->core_count; i++) {
        const struct core *core = &hardware->cores[i];
        matched &= !core->busy || core->package >= 0;
        populated |= core->busy && core->package >= 0 ? 1U << core->package : 0;
    }
    matched &= metered && metered == populated;
    hardware->metered_sockets = (unsigned)__builtin_popcount(metered);
    hardware->socket_count = matched ? 32 - (unsigned)__builtin_clz(metered) : 1;
    memset(hardware->socket_cores, 0, sizeof hardware->socket_cores);
    for (size_t i = 0; i < hardware->core_count; i++) {
        struct core *core = &hardware->cores[i];
        core->socket = matched && core->busy ? (unsigned)core->package : 0;
        hardware->socket_cores[core->socket] += core->busy != NULL;
    }
    EACH_INSTRUMENT (instrument, hardware)
        instrument->socket = matched ? instrument->socket : 0;
}

static void choose(struct hardware *hardware)
{
    hardware->gpu_covers_cpu = false;
    EACH_INSTRUMENT (instrument, hardware)
        hardware->gpu_covers_cpu |= instrument->device.includes_cpu && instrument->draw.working;
    for (enum device_kind kind = 0; kind < METERED_KINDS; kind++) {
        bool covered = hardware->gpu_covers_cpu && (kind == DEVICE_CPU || kind == DEVICE_DRAM);
        enum rank rank = covered ? RANK_COUNT : best_rank(hardware, kind);
        EACH_INSTRUMENT (instrument, hardware) {
            if (instrument->device.kind == kind)
                instrument->counted = instrument->device.rank == rank;
        }
    }
    form_pools(hardware);
    hardware->generation++;
}

ON_TICK void hardware_draw(struct hardware *hardware, int64_t begin_ns, int64_t end_ns)
{
    bool is_new = false;
    EACH_INSTRUMENT (instrument, hardware) {
        struct meter *meter = &instrument->meter;
        bool worked = instrument->draw.working;
        instrument->draw = meter_draw(meter, begin_ns, end_ns);
        instrument->total_uj += instrument->draw.energy.uj;
        hardware->choice_due |= worked != instrument->draw.working;
        is_new |= !instrument->drawn;
        instrument->drawn = true;
        if (meter->trouble && meter->trouble != instrument->trouble)
            log_once("%s (%s): %s", instrument->device.name, hardware->feeds[instrument->feed].name,
                     meter->trouble);
        instrument->trouble = meter->trouble ? meter->trouble : instrument->trouble;
        meter->trouble = NULL;
    }
    if (is_new || !hardware->socket_count)
        choose(hardware);
}

ON_TICK struct kind_draw hardware_draw_of(const struct hardware *hardware, enum device_kind kind,
                                          long socket)
{
    struct kind_draw sum = {.timely = true};
    EACH_INSTRUMENT (instrument, hardware) {
        if (!instrument->counted || instrument->device.kind != kind ||
            (socket >= 0 && instrument->socket != socket))
            continue;
        energy_add(&sum.energy, instrument->draw.energy);
        sum.gap_ns += (uint64_t)instrument->draw.gap_ns;
        sum.count++;
        sum.working += instrument->draw.working;
        sum.timely &= instrument->draw.timely;
        sum.goes_on |= instrument->draw.goes_on;
    }
    sum.gap_ns /= sum.count ? sum.count : 1;
    return sum;
}

/* A meter that comes back counts only from the next interval: another has stood in for its debt. */
ON_TICK void hardware_advance(struct hardware *hardware, int64_t end_ns)
{
    if (hardware->choice_due)
        choose(hardware);
    hardware->choice_due = false;
    for (size_t i = 0; i < hardware->feed_count; i++) {
        const struct feed *feed = &hardware->feeds[i];
        bool stale = end_ns - feed->read_ns > 3 * feed->period_ns + NS_PER_S;
        for (size_t k = 0; k < feed->tap_count; k++) {
            struct tap *tap = &feed->taps[k];
            tap->before = tap->value;
            if (stale || tap->channel.kind != CHANNEL_GAUGE)
                tap->value = (struct reading){0};
        }
    }
}
