/* Which readings to believe, which meters to count, and how they add up. */
#include "analysis/inventory.h"
#include "base/clock.h"
#include "base/units.h"

/* Counters advance in steps; for less than this, standing still proves nothing. */
#define STILL_IS_SUSPECT_NS (250 * NS_PER_MS)
#define STILL_IS_STALLED_NS (2 * NS_PER_S)
#define STILL_IS_NOTABLE_NS (10 * NS_PER_S)

static void warn(struct host_result *result, const struct unit *unit, const char *text)
{
    text_list_addf(&result->warnings, "%s (%s): %s.", unit->device.name, unit->catalog->source,
                   text);
}

/* Why the power readings are the better witness, or NULL. */
static const char *counter_fault(const struct tally *counter, const struct tally *power)
{
    double ratio = (double)counter->amount / (double)power->amount;
    if (!counter->amount)
        return "its energy counter does not move, so its power readings were integrated instead";
    if (counter->troubles & TROUBLE_FROZEN && power->bridged_ns < counter->bridged_ns)
        return "its energy counter stalled, so its power readings were integrated instead";
    if (ratio < 0.1 || (ratio < 0.9 && counter->longest_still_ns >= STILL_IS_STALLED_NS))
        return "its energy counter stalled or is far too low, so its power readings were "
               "integrated instead";
    if (counter->measured_ns < power->measured_ns / 2)
        return "its energy counter often failed, so its power readings were integrated instead";
    return NULL;
}

/* Firmware with no sensor behind it answers 0 W throughout. */
static bool reads_nothing(const struct unit *unit)
{
    const struct tally *power = unit->tallies[METRIC_POWER];
    return unit->device.rank != RANK_BEST && power && !power->amount &&
           (tally_has_span(power) || power->troubles & TROUBLE_ZERO);
}

static void believe(struct unit *unit)
{
    const struct tally *counter = unit->tallies[METRIC_ENERGY],
                       *power = unit->tallies[METRIC_POWER];
    bool counts = tally_has_span(counter);
    bool has_power = tally_has_span(power) && !reads_nothing(unit);
    if (has_power)
        counts = counts && !(power->amount && counter_fault(counter, power));
    else if (counts && !counter->amount && counter->longest_still_ns >= STILL_IS_SUSPECT_NS)
        counts = false;
    unit->meter = counts ? counter : has_power ? power : NULL;
    if (unit->meter)
        unit->energy =
            (struct energy){unit->meter->amount, counts ? BASIS_COUNTER : BASIS_INTEGRATED};
}

static const char *gap_cause(const struct tally *tally)
{
    if (tally->troubles & TROUBLE_RESET)
        return "its counter was reset, or wrapped at an unknown range";
    if (tally->troubles & TROUBLE_FROZEN)
        return "its counter stood still and never caught up";
    if (tally->troubles & TROUBLE_JUMP)
        return "its counter jumped by more than the device can draw";
    if (tally->troubles & TROUBLE_AMBIGUOUS)
        return "it went unread for so long that its counter may have wrapped unseen";
    if (tally->troubles & TROUBLE_IMPOSSIBLE)
        return "it gave impossible readings";
    if (tally->troubles & TROUBLE_ZERO)
        return "it read 0 W at times";
    return "readings are missing";
}

static void warn_of_meter(const struct unit *unit, struct host_result *result)
{
    const struct tally *counter = unit->tallies[METRIC_ENERGY],
                       *power = unit->tallies[METRIC_POWER];
    const char *name = unit->device.name, *source = unit->catalog->source;
    char span[UNITS_TEXT];
    if (!unit->meter) {
        text_list_addf(&result->warnings, "%s (%s): %s, so its energy is not counted.", name,
                       source,
                       tally_has_span(counter) ? "its counter does not move"
                       : reads_nothing(unit)   ? "it reads 0 W"
                       : counter || power      ? gap_cause(counter ? counter : power)
                                               : "it has no readable meter");
        return;
    }
    if (unit->meter == power && tally_has_span(counter) &&
        power->measured_ns >= STILL_IS_SUSPECT_NS)
        warn(result, unit, counter_fault(counter, power));
    if (unit->meter->bridged_ns)
        text_list_addf(
            &result->warnings,
            "%s (%s): %s; %s of its energy is estimated from the readings on either side.", name,
            source, gap_cause(unit->meter),
            units_duration(span, clock_seconds(unit->meter->bridged_ns)));
    if (unit->meter->longest_still_ns >= STILL_IS_NOTABLE_NS &&
        !(unit->meter->troubles & TROUBLE_FROZEN))
        text_list_addf(&result->warnings,
                       "%s (%s): its counter stood still for %s, so its energy may be too low.",
                       name, source,
                       units_duration(span, clock_seconds(unit->meter->longest_still_ns)));
}

static bool is_candidate(const struct unit *unit, enum device_kind kind, enum rank rank)
{
    return unit->device.kind == kind && unit->device.rank == rank && unit->device.share_num;
}

/* Whether the GPU drivers show a card, or part of one, that is someone else's. */
static bool others_hold_gpus(const struct inventory *inventory)
{
    bool any = false;
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind != DEVICE_GPU || unit->device.rank != RANK_BEST)
            continue;
        if (unit->device.share_num != unit->device.share_den)
            return true;
        any = true;
    }
    return any && inventory_misses(inventory, DEVICE_GPU);
}

/* The first rank whose meters all work; else the first with any that do; else the first at all. */
static enum rank best_rank(const struct inventory *inventory, enum device_kind kind)
{
    enum rank best = RANK_COUNT;
    int best_score = 0;
    enum rank end = kind == DEVICE_GPU && others_hold_gpus(inventory) ? RANK_BEST + 1 : RANK_COUNT;
    for (enum rank rank = 0; rank < end; rank++) {
        size_t count = 0, working = 0;
        EACH_UNIT (unit, inventory) {
            count += is_candidate(unit, kind, rank);
            working += is_candidate(unit, kind, rank) && unit->meter;
        }
        int score = !count ? 0 : !working ? 1 : working < count ? 2 : 3;
        if (score > best_score) {
            best_score = score;
            best = rank;
        }
    }
    return best;
}

static struct energy count_kind(struct inventory *inventory, enum device_kind kind,
                                struct host_result *result)
{
    enum rank rank = best_rank(inventory, kind);
    struct energy sum = {0};
    EACH_UNIT (unit, inventory) {
        if (!is_candidate(unit, kind, rank))
            continue;
        unit->counted = true;
        energy_add(&sum, unit_share(unit));
        if (inventory->runtime_ns)
            warn_of_meter(unit, result);
    }
    return sum;
}

static void warn_of_sources(const struct inventory *inventory, struct host_result *result)
{
    bool cpu_is_metered = result->usage.components[COMPONENT_CPU].basis != BASIS_NONE;
    bool told_of_cpu = false;
    for (size_t i = 0; i < inventory->catalog_count; i++) {
        const struct catalog *catalog = inventory->catalogs[i];
        for (size_t w = 0; w < catalog->warnings.count; w++)
            text_list_addf(&result->warnings, "%s", catalog->warnings.items[w]);
        bool only_cpu = catalog->unseen == 1U << DEVICE_CPU;
        if (catalog->state == SOURCE_EXCLUDED || !catalog->reason[0] ||
            text_after(catalog->source, PROFILER_SOURCE) ||
            (only_cpu && (cpu_is_metered || told_of_cpu)))
            continue;
        told_of_cpu |= only_cpu;
        text_list_addf(&result->warnings, "%s: %s.%s%s%s", catalog->source, catalog->reason,
                       catalog->remedy[0] ? " Remedy: " : "", catalog->remedy,
                       catalog->remedy[0] ? "." : "");
    }
}

void meters_choose(struct inventory *inventory, struct host_result *result)
{
    bool has_gpu = false, has_driver = false;
    EACH_UNIT (unit, inventory) {
        believe(unit);
        has_gpu |= unit->device.kind == DEVICE_GPU;
        has_driver |= unit->device.kind == DEVICE_GPU && unit->device.rank == RANK_BEST;
    }
    struct energy *components = result->usage.components;
    components[COMPONENT_GPU] = count_kind(inventory, DEVICE_GPU, result);
    if (has_gpu && !has_driver && !components[COMPONENT_GPU].basis && inventory->runtime_ns)
        text_list_addf(&result->warnings,
                       "GPU energy is not counted: without a GPU driver's help, the node's "
                       "accelerator meters cannot be matched to the job's GPUs.");
    if (inventory_gpu_covers_cpu(inventory)) {
        text_list_addf(&result->warnings, "The GPU energy includes the CPU cores and the memory, "
                                          "which share one package and one meter with the GPU.");
    } else {
        components[COMPONENT_CPU] = count_kind(inventory, DEVICE_CPU, result);
        components[COMPONENT_DRAM] = count_kind(inventory, DEVICE_DRAM, result);
    }
    result->node = count_kind(inventory, DEVICE_NODE, result);
    warn_of_sources(inventory, result);
}

/* The energy of every GPU in the node, the job's or not. False if that is not known.
 * Notes which meters a whole-node meter's parts come from. */
static bool all_gpus_uj(const struct inventory *inventory, uint64_t held_uj, uint64_t *all_uj)
{
    bool listed = false, all_held = !others_hold_gpus(inventory), blade_complete = true;
    uint64_t blade_uj = 0;
    size_t blade_count = 0;
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind != DEVICE_GPU)
            continue;
        listed |= unit->counted;
        all_held &= !unit->counted || unit->meter;
        if (unit->device.rank == RANK_CRAY) {
            blade_count++;
            blade_uj += unit->energy.uj;
            blade_complete &= unit->meter != NULL;
        }
    }
    bool held_is_all =
        all_held && (listed || (!blade_count && !inventory_misses(inventory, DEVICE_GPU)));
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind == DEVICE_GPU)
            unit->taken_from_node = held_is_all ? unit->counted : unit->device.rank == RANK_CRAY;
        else
            unit->taken_from_node = unit->counted && unit->device.kind != DEVICE_NODE;
    }
    *all_uj = held_is_all ? held_uj : blade_uj;
    return held_is_all || (blade_count && blade_complete);
}

static const char *hidden_part(const struct inventory *inventory, const struct usage *usage,
                               uint64_t *gpus_uj)
{
    const struct energy *cpu = &usage->components[COMPONENT_CPU];
    bool cpu_hidden =
        cpu->basis == BASIS_MODELLED || (!cpu->basis && inventory_misses(inventory, DEVICE_CPU));
    EACH_UNIT (unit, inventory)
        cpu_hidden |= unit->counted && unit->device.kind == DEVICE_CPU &&
                      (!unit->meter || unit->device.rank == RANK_AGENT);
    if (cpu_hidden)
        return "its CPUs are not all measured";
    if (!all_gpus_uj(inventory, usage->components[COMPONENT_GPU].uj, gpus_uj))
        return "it also covers GPUs that are not the job's or are not measured";
    return NULL;
}

/* Taken over the whole window, so a meter that lags behind its parts catches up in the sum. */
static void find_other(struct inventory *inventory, struct host_result *result)
{
    struct energy *components = result->usage.components;
    uint64_t gpus_uj = 0;
    char energy[UNITS_TEXT];
    units_energy(energy, energy_joules(result->node));
    const char *hidden = hidden_part(inventory, &result->usage, &gpus_uj);
    if (hidden) {
        text_list_addf(&result->warnings,
                       "The whole node's meter saw %s, which is not in the total because %s.",
                       energy, hidden);
        EACH_UNIT (unit, inventory)
            unit->counted &= unit->device.kind != DEVICE_NODE;
        return;
    }
    uint64_t parts_uj = components[COMPONENT_CPU].uj + components[COMPONENT_DRAM].uj + gpus_uj;
    components[COMPONENT_OTHER] = (struct energy){
        result->node.uj > parts_uj ? result->node.uj - parts_uj : 0, result->node.basis};
    if ((double)result->node.uj < 0.95 * (double)parts_uj && inventory->runtime_ns > NS_PER_S)
        text_list_addf(&result->warnings,
                       "The whole node's meter saw only %s, less than its parts: it lags, or it "
                       "leaves out the GPUs.",
                       energy);
}

/* A dead meter is a hole in the figures, unless its whole component is marked absent or modelled.
 */
static bool leaves_hole(const struct unit *unit, const struct usage *usage)
{
    enum device_kind kind = unit->device.kind;
    enum basis basis = usage->components[kind == DEVICE_CPU ? COMPONENT_CPU : COMPONENT_DRAM].basis;
    return kind == DEVICE_GPU || (kind != DEVICE_NODE && basis && basis != BASIS_MODELLED);
}

/* A driver that failed, or lost a card, lists no meter to blame; it counts as one dead meter. */
static size_t count_unlisted_holes(const struct inventory *inventory)
{
    EACH_UNIT (unit, inventory) {
        if (unit->counted && unit->device.kind == DEVICE_GPU && unit->device.rank != RANK_BEST)
            return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < inventory->catalog_count; i++) {
        const struct catalog *catalog = inventory->catalogs[i];
        count += catalog->unseen & 1U << DEVICE_GPU && catalog->reason[0] &&
                 catalog->state != SOURCE_EXCLUDED;
    }
    return inventory_misses(inventory, DEVICE_GPU) ? count : 0;
}

void meters_total(struct inventory *inventory, struct host_result *result)
{
    struct usage *usage = &result->usage;
    if (result->node.basis)
        find_other(inventory, result);
    for (int i = 0; i < COMPONENT_COUNT; i++)
        energy_add(&usage->total, usage->components[i]);

    struct mean coverage = {0};
    EACH_UNIT (unit, inventory) {
        if (!unit->counted || !inventory->runtime_ns)
            continue;
        if (unit->meter)
            mean_add(&coverage, 1 - (double)unit->meter->bridged_ns / (double)inventory->runtime_ns,
                     1);
        else if (leaves_hole(unit, usage))
            mean_add(&coverage, 0, 1);
    }
    /* The model, or a run of no length, has no gaps of its own. */
    if (coverage.weight <= 0 && usage->total.basis)
        mean_add(&coverage, 1, 1);
    mean_add(&coverage, 0, (double)count_unlisted_holes(inventory));
    usage->coverage = mean_value(coverage);
}
