/* The command's share of a node: idle power by what it holds, the rest by what it uses. */
#include <string.h>

#include "analysis/inventory.h"
#include "base/clock.h"

#define OTHERS_THRESHOLD 0.05
/* Node and process times are counted apart, in ticks; a difference this small is rounding. */
#define CPU_TIME_NOISE_NS (30.0 * NS_PER_MS)

struct rest {
    double cpu_uj_per_ns, dram_uj_per_ns;
    enum idle_origin origin;
};

static double ratio(double part, double whole, double otherwise)
{
    return whole > 0 ? figure_clamp(part / whole, 0, 1) : otherwise;
}

/*
 * Idle power is the power in the quiet intervals. With none, it is what a straight line with the
 * usual idle fraction gives, drawn through the least busy intervals.
 */
static struct rest find_rest(const struct load *load, unsigned cpu_count)
{
    double least = 1, quiet = QUIET_CPUS / (cpu_count ? cpu_count : 1);
    size_t usable = load->count > 1 ? load->count - 1 : 1; /* the last may be a sliver */
    for (size_t i = 0; i < usable; i++) {
        double util = ratio(load->busy[i], load->capacity[i], 1);
        least = util < least ? util : least;
    }
    double limit = least <= quiet ? quiet : least + quiet;
    double span = 0, cpu_uj = 0, dram_uj = 0, busy_span = 0;
    for (size_t i = 0; i < usable; i++) {
        double util = ratio(load->busy[i], load->capacity[i], 1);
        if (util > limit)
            continue;
        span += load->span[i];
        busy_span += least <= quiet ? 0 : util * load->span[i];
        cpu_uj += load->cpu_uj[i];
        dram_uj += load->dram_uj[i];
    }
    if (span <= 0)
        return (struct rest){0, 0, IDLE_ESTIMATED};
    return (struct rest){
        cpu_uj / (span + busy_span * (1 - CPU_IDLE_FRACTION) / CPU_IDLE_FRACTION),
        dram_uj / (span + busy_span * (1 - DRAM_IDLE_FRACTION) / DRAM_IDLE_FRACTION),
        least <= quiet ? IDLE_LEARNED : IDLE_ESTIMATED,
    };
}

/* The fraction of a component's energy that is the command's. `used` of `all` may be NULL. */
static double own_fraction(const struct load *load, const double *energy_uj, double rest_uj_per_ns,
                           double held, const double *used, const double *all, double *own_uj)
{
    for (size_t i = 0; i < load->count; i++) {
        double idle_uj = figure_clamp(rest_uj_per_ns * load->span[i], 0, energy_uj[i]);
        own_uj[i] = idle_uj * held +
                    (energy_uj[i] - idle_uj) * (used ? ratio(used[i], all[i], held) : held);
    }
    return ratio(load_sum(load, own_uj), load_sum(load, energy_uj), held);
}

static double node_memory_bytes(const struct inventory *inventory)
{
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind == DEVICE_SYSTEM && unit->device.mem_total_bytes)
            return (double)unit->device.mem_total_bytes;
    }
    return 0;
}

static bool is_metered_cpu(const struct unit *unit)
{
    return unit->counted && unit->meter && unit->device.kind == DEVICE_CPU;
}

/* The sockets whose energy is in the figures. The dies of one are named package-N-die-M. */
static unsigned count_sockets(const struct inventory *inventory, const struct host_info *host)
{
    unsigned count = 0;
    EACH_UNIT (unit, inventory) {
        /* A blade's one CPU meter covers all of its sockets, as the model does. */
        if (!is_metered_cpu(unit) || (unit->device.rank == RANK_CRAY && host->socket_count))
            continue;
        const char *name = unit->device.name, *die = strstr(name, "-die-");
        bool seen = false;
        for (const struct unit *other = inventory->units; die && other < unit; other++)
            seen |= is_metered_cpu(other) &&
                    strncmp(other->device.name, name, (size_t)(die - name) + 1) == 0;
        count += !seen;
    }
    return count ? count : host->socket_count ? host->socket_count : 1;
}

static bool comes_from_agent(const struct inventory *inventory)
{
    EACH_UNIT (unit, inventory) {
        if (is_metered_cpu(unit) && unit->device.rank == RANK_AGENT)
            return true;
    }
    return false;
}

static enum sharing find_sharing(const struct load *load, struct host_result *result)
{
    double capacity = load_sum(load, load->capacity);
    double others = load_sum(load, load->busy) - load_sum(load, load->own);
    bool known = load->has_busy && load->has_own;
    result->others_cpu_pct = known ? 100 * ratio(others, capacity, 0) : NAN;
    if (host_info_part_of_node(&result->info))
        return SHARING_ALLOCATION;
    if (known && !result->info.allocated_cpus &&
        others > OTHERS_THRESHOLD * capacity + CPU_TIME_NOISE_NS)
        return SHARING_OTHERS;
    return SHARING_NONE;
}

static void add_fraction(struct energy *sum, struct energy whole, double fraction)
{
    uint64_t part = fraction < 1 ? (uint64_t)((double)whole.uj * fraction) : whole.uj;
    energy_add(sum, (struct energy){part, whole.basis});
}

void share_apply(const struct inventory *inventory, const struct load *load,
                 struct host_result *result)
{
    const struct host_info *host = &result->info;
    struct usage *usage = &result->usage;
    result->sharing = find_sharing(load, result);

    /* Where no scheduler says what the command holds, it holds what it used. */
    double cpus_held = 1, memory_held = 1, memory_bytes = node_memory_bytes(inventory);
    if (result->sharing == SHARING_ALLOCATION) {
        cpus_held = (double)host->allocated_cpus / host->cpu_count;
        memory_held = ratio((double)host->allocated_mem_bytes,
                            host->allocated_mem_bytes ? memory_bytes : 0, cpus_held);
    } else if (result->sharing == SHARING_OTHERS) {
        cpus_held = ratio(load_sum(load, load->own), load_sum(load, load->capacity), 0);
        memory_held = ratio(load_sum(load, load->own_memory),
                            memory_bytes * (double)inventory->runtime_ns, cpus_held);
    }

    struct rest rest = find_rest(load, host->cpu_count);
    if (!isnan(inventory->options->socket_idle_w)) {
        rest.cpu_uj_per_ns =
            inventory->options->socket_idle_w * count_sockets(inventory, host) * 1e-3;
        rest.origin = IDLE_CONFIGURED;
    }
    bool has_cpu = usage->components[COMPONENT_CPU].basis && (load->has_busy || load->has_own);
    result->idle_w = has_cpu ? rest.cpu_uj_per_ns * 1e3 : NAN;
    result->idle_origin = rest.origin;

    /* What the agent gives is the job's share already. */
    bool given = comes_from_agent(inventory);
    if (given) {
        result->idle_w = NAN;
        text_list_addf(&result->warnings,
                       "CPU and DRAM energy come from the node's agent, and are the whole job's "
                       "share of the node, with any other steps that ran meanwhile.");
    }
    if (load->has_own || result->sharing == SHARING_ALLOCATION) {
        bool by_time = !given && load->has_own && load->has_busy,
             by_memory = !given && load->has_own && load->has_memory;
        add_fraction(&usage->own, usage->components[COMPONENT_CPU],
                     own_fraction(load, load->cpu_uj, rest.cpu_uj_per_ns, given ? 1 : cpus_held,
                                  by_time ? load->own : NULL, load->busy, load->own_cpu_uj));
        add_fraction(&usage->own, usage->components[COMPONENT_DRAM],
                     own_fraction(load, load->dram_uj, rest.dram_uj_per_ns, given ? 1 : memory_held,
                                  by_memory ? load->own_memory : NULL, load->memory,
                                  load->own_dram_uj));
        add_fraction(&usage->own, usage->components[COMPONENT_GPU], 1);
        add_fraction(&usage->own, usage->components[COMPONENT_OTHER], cpus_held);
    }
    if (inventory->options->whole_node)
        result->sharing = SHARING_NONE;
    usage->charged = result->sharing ? usage->own : usage->total;
    usage->held_node_s = usage->runtime_s * (result->sharing ? cpus_held : 1);
}
