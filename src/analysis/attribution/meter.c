#include "analysis/attribution/meter.h"

#include "base/clock.h"

#define TRIAL_NS (2 * NS_PER_S)
#define TRIALS_TO_REGAIN_TRUST 30
#define MOVES_OF_STEADY_COUNTER 8
#define RATE_MEMORY_S 5.0
/* A meter that is silent for longer is given up, and starts afresh if it returns. */
#define LONGEST_BRIDGE_NS (900 * NS_PER_S)
#define NEVER_MOVED_NS (60 * NS_PER_S)
#define BOOT_MARGIN_W 100.0

static double uj_at(double watts, int64_t span_ns)
{
    return watts * (double)span_ns * 1e-3;
}

static int64_t rounded(double uj)
{
    return (int64_t)(figure_clamp(uj, -1e18, 1e18) + (uj < 0 ? -0.5 : 0.5));
}

static void credit(struct meter_memory *memory, int64_t time_ns, int64_t uj)
{
    double span_s = clock_seconds(time_ns - memory->known_ns);
    if (memory->known_ns && span_s > 0) {
        memory->rate_s = (memory->rate_s < RATE_MEMORY_S ? memory->rate_s : RATE_MEMORY_S) + span_s;
        memory->rate_w += ((double)uj / 1e6 - memory->rate_w * span_s) / memory->rate_s;
    }
    memory->owed_uj += uj;
    memory->known_ns = time_ns;
}

/* The trapezoid since the last valid reading; NAN if this one is not valid. */
static double integrate(struct meter *meter, int64_t time_ns, struct reading reading)
{
    struct meter_memory *memory = &meter->memory;
    const struct channel *channel = &meter->power;
    if (!reading.valid || !channel->scale_num)
        return NAN;
    double watts =
        (double)reading.raw * (double)channel->scale_num / (double)channel->scale_den / 1e6;
    if ((channel->max_power_w && watts > (double)channel->max_power_w) ||
        (!reading.raw && !meter->may_rest)) {
        meter->trouble = reading.raw ? "it gave an impossible reading" : "it read 0 W";
        return NAN;
    }
    double uj =
        memory->power_ns ? uj_at((memory->power_w + watts) / 2, time_ns - memory->power_ns) : 0;
    memory->power_ns = time_ns;
    memory->power_w = watts;
    return uj;
}

/* What the counter shows, and as many whole turns as bring that nearest to what was expected. */
static double with_hidden_wraps(struct counter before, struct channel channel, int64_t time_ns,
                                uint64_t raw, double expected_uj)
{
    uint64_t shown;
    channel.max_power_w = 0;
    counter_delta(&before, &channel, time_ns, raw, &shown);
    double range = (double)channel.range * (double)channel.scale_num / (double)channel.scale_den;
    int64_t turns = rounded((expected_uj - (double)shown) / range);
    return (double)shown + (turns > 0 ? (double)turns * range : 0);
}

/* A counter that fell has passed zero, so what it shows was drawn since, if that is believable. */
static int64_t since_boot(struct meter *meter, int64_t span_ns, uint64_t raw)
{
    double uj = (double)raw * (double)meter->energy.scale_num / (double)meter->energy.scale_den;
    meter->memory.counter.fell_from = 0;
    return uj <= uj_at(2 * meter->before_boot_w + BOOT_MARGIN_W, span_ns) ? rounded(uj) : 0;
}

/* The counter's growth, or an estimate where it cannot be had. */
static int64_t count(struct meter *meter, int64_t time_ns, uint64_t raw, double power_uj)
{
    struct meter_memory *memory = &meter->memory;
    struct counter before = memory->counter;
    struct channel channel = meter->energy;
    /* After a reboot a fall is no wrap. A rise is at most what was drawn since. */
    channel.range = meter->rebooted ? 0 : channel.range;
    uint64_t amount;
    enum delta delta = counter_delta(&memory->counter, &channel, time_ns, raw, &amount);
    memory->has_moved |= amount > 0;
    if (meter->rebooted && delta == DELTA_RESET)
        return since_boot(meter, time_ns - before.read_ns, raw);
    if (delta == DELTA_OK || delta == DELTA_FIRST || meter->rebooted)
        return (int64_t)amount;
    meter->trouble = delta == DELTA_RESET  ? "its counter was reset, or wrapped at an unknown range"
                     : delta == DELTA_JUMP ? "its counter jumped by more than the device can draw"
                                           : "it went unread for so long that it may have wrapped";
    if (!memory->by_power)
        meter->gap_ns += time_ns - before.read_ns;
    double expected_uj = power_uj > 0 ? power_uj : uj_at(memory->rate_w, time_ns - before.read_ns);
    return rounded(delta == DELTA_AMBIGUOUS
                       ? with_hidden_wraps(before, channel, time_ns, raw, expected_uj)
                       : expected_uj);
}

/* Compares the counter with the power, and changes over if it must. */
static void try_counter(struct meter *meter, int64_t time_ns)
{
    struct meter_memory *memory = &meter->memory;
    if (meter->trial_ns < TRIAL_NS)
        return;
    double ratio = meter->trial_power_uj > 0 ? meter->trial_counter_uj / meter->trial_power_uj : 1;
    meter->trials_passed = ratio > 0.5 && ratio < 2 ? meter->trials_passed + 1 : 0;
    if (!memory->by_power && ratio < 0.1) {
        memory->by_power = true;
        credit(memory, time_ns, rounded(meter->trial_power_uj - meter->trial_counter_uj));
        meter->trouble = "its energy counter stalled, so its power readings are integrated instead";
    } else if (meter->trials_passed >= TRIALS_TO_REGAIN_TRUST &&
               memory->counter.read_ns == time_ns) {
        memory->by_power = false;
    }
    meter->trial_ns = 0;
    meter->trial_counter_uj = meter->trial_power_uj = 0;
}

ON_TICK void meter_feed(struct meter *meter, int64_t time_ns, struct reading energy,
                        struct reading power)
{
    struct meter_memory *memory = &meter->memory;
    int64_t span_ns = memory->power_ns ? time_ns - memory->power_ns : 0;
    double power_uj = integrate(meter, time_ns, power);
    bool has_power = !isnan(power_uj), counts = energy.valid && meter->energy.scale_num;
    if (!memory->known_ns)
        memory->by_power = counts ? memory->by_power && has_power : has_power || memory->by_power;
    int64_t counted_uj = counts ? count(meter, time_ns, energy.raw, power_uj) : 0;
    meter->rebooted &= !counts;
    if (counts)
        meter->moves = counted_uj ? meter->moves + 1 : 0;

    meter->missed = memory->by_power ? !has_power : !counts;
    if (memory->by_power && has_power && span_ns > meter->patience_ns)
        meter->gap_ns += span_ns;
    if (!meter->missed) {
        meter->pace_ns = time_ns - memory->known_ns;
        credit(memory, time_ns, memory->by_power ? rounded(power_uj) : counted_uj);
    }
    if (counts && meter->missed && time_ns - memory->known_ns > meter->patience_ns) {
        /* The power readings have ceased, so the counter is all that is left. */
        memory->by_power = false;
        credit(memory, time_ns, rounded(uj_at(memory->rate_w, time_ns - memory->known_ns)));
    }
    if (meter->energy.scale_num && memory->power_ns) {
        meter->trial_counter_uj += (double)counted_uj;
        meter->trial_power_uj += has_power ? power_uj : 0;
        meter->trial_ns += has_power ? span_ns : 0;
        try_counter(meter, time_ns);
    }
}

static bool stands_still(const struct meter *meter)
{
    const struct meter_memory *memory = &meter->memory;
    return !meter->may_rest && !memory->by_power &&
           memory->counter.read_ns - memory->counter.changed_ns >
               (memory->has_moved ? LONGEST_BRIDGE_NS : NEVER_MOVED_NS);
}

ON_TICK struct draw meter_draw(struct meter *meter, int64_t begin_ns, int64_t end_ns)
{
    struct meter_memory *memory = &meter->memory;
    int64_t span_ns = end_ns - begin_ns, silent_ns = end_ns - memory->known_ns;
    meter->first_drawn_ns = meter->first_drawn_ns ? meter->first_drawn_ns : end_ns;
    /* However long the agent was away, a slow meter has some time for its first answer. */
    bool has_time = meter->lags && end_ns - meter->first_drawn_ns <= meter->patience_ns;
    if (memory->known_ns && silent_ns > LONGEST_BRIDGE_NS && silent_ns > 2 * span_ns && !has_time)
        *memory = (struct meter_memory){.by_power = memory->by_power};
    bool was_known = meter->was_known;
    if (!(meter->was_known = memory->known_ns))
        return (struct draw){.gap_ns = span_ns};

    /* A counter that is only late will tell the truth soon, so nothing is guessed for it yet. */
    bool silent =
        silent_ns > meter->patience_ns && (silent_ns > span_ns || meter->missed || meter->lags);
    /* One that is always late would never be in step, so it is carried on if it runs smoothly. */
    bool carried = meter->lags && meter->moves >= MOVES_OF_STEADY_COUNTER;
    double watts = memory->by_power ? memory->power_w : silent || carried ? memory->rate_w : 0;
    int64_t open_uj = memory->owed_uj + rounded(uj_at(watts, silent_ns));
    int64_t due_uj = open_uj > 0 ? open_uj : 0;
    memory->owed_uj -= due_uj;

    struct draw draw = {
        .energy = {(uint64_t)due_uj, memory->by_power ? BASIS_INTEGRATED : BASIS_COUNTER},
        .ahead_uj = due_uj - open_uj,
        .working = !silent && !stands_still(meter),
        .goes_on = was_known,
        .is_awaited = silent || meter->missed ||
                      (meter->lags && (!open_uj || silent_ns > 2 * meter->pace_ns)),
    };
    bool whole_gap =
        !draw.working || (memory->by_power && meter->missed) || meter->gap_ns > span_ns;
    draw.gap_ns = whole_gap ? span_ns : meter->gap_ns;
    meter->gap_ns = 0;
    bool fresh = memory->by_power || carried || silent_ns < span_ns / 2;
    draw.timely = fresh && meter->was_fresh && !draw.gap_ns;
    meter->was_fresh = fresh;
    if (!draw.working)
        meter->trouble = silent ? "it gives no readings" : "its counter does not move";
    return draw;
}

void meter_resume(struct meter *meter, const struct meter_memory *memory, int64_t shift_ns,
                  bool rebooted)
{
    struct meter_memory *own = &meter->memory;
    if (!memory->known_ns)
        return;
    *own = *memory;
    own->known_ns += shift_ns;
    own->counter.read_ns += shift_ns;
    own->counter.changed_ns += shift_ns;
    meter->was_known = !rebooted;
    if (!rebooted)
        return;
    /* Nothing says what the node drew while it was down, or whether it drew anything. */
    meter->rebooted = true;
    meter->gap_ns = INT64_MAX / 2;
    meter->before_boot_w = own->rate_w;
    own->rate_w = own->rate_s = own->power_w = 0;
    own->power_ns = 0;
    own->owed_uj = own->owed_uj > 0 ? own->owed_uj : 0;
}
