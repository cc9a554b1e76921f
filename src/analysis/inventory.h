/* The analysis's insides: a host's devices, each with its tallies, and the steps that use them. */
#pragma once

#include "analysis/host.h"
#include "analysis/model.h"
#include "analysis/tally.h"

struct unit {
    struct device device;
    const struct catalog *catalog;
    struct tally *tallies[METRIC_UNKNOWN + 1]; /* NULL where it has no such channel */
    const struct tally *meter;                 /* the counter or the power, whichever is believed */
    struct energy energy;                      /* the whole device's */
    bool counted;
    bool taken_from_node; /* `other` is the node less these */
};

struct inventory {
    const struct analysis_options *options;
    int64_t from_ns, runtime_ns;
    bool traced;
    const struct sketchbook *sketches;
    bool unfinished; /* the job is still running, or jobwatt was killed */
    struct unit *units, *end;
    size_t unit_count;
    const struct catalog *catalogs[MAX_SOURCES];
    size_t catalog_count;
};

#define EACH_UNIT(name, inventory) \
    for (struct unit * (name) = (inventory)->units; (name) != (inventory)->end; (name)++)

/* The first such channel on a device of that kind, or NULL. */
const struct tally *inventory_find(const struct inventory *inventory, enum device_kind kind,
                                   enum metric metric);

static inline bool unit_is_part_of(const struct inventory *inventory, const struct unit *part,
                                   const struct unit *card)
{
    return part->device.kind == DEVICE_GPU_PART && inventory->units + part->device.parent == card;
}

/* The job's part of a device's energy. */
struct energy unit_share(const struct unit *unit);

static inline double unit_fraction(const struct unit *unit)
{
    return (double)unit->device.share_num / unit->device.share_den;
}

/* Whether a meter of that kind exists that no source lists. */
bool inventory_misses(const struct inventory *inventory, enum device_kind kind);

/* Whether a counted GPU is an APU, whose meter covers the CPU. */
bool inventory_gpu_covers_cpu(const struct inventory *inventory);

/* The node's load and energy over time. Times are in nanoseconds, memory in byte-nanoseconds. */
struct load {
    size_t count;
    bool has_busy, has_own, has_memory;
    double *span, *capacity, *busy, *own, *memory, *own_memory, *cpu_uj, *dram_uj;
    double *own_cpu_uj, *own_dram_uj; /* filled by share_apply, if it finds a share */
    double storage[];
};

double load_sum(const struct load *load, const double *series);

struct cpu_time {
    const struct tally *busy, *capacity; /* NULL if unknown; without capacity, all CPUs all along */
};

/* The channels that the load's CPU time comes from. */
struct cpu_time cpu_time_of(const struct inventory *inventory, const struct load *load);

struct calls;

/* How finely the channels are sketched for a profile. */
size_t profile_bin_count(const struct analysis_options *options);

static inline bool profiling_is_charted(const struct analysis_options *options)
{
    return options->detail == DETAIL_FULL && options->earlier_hosts < PROFILING_CHARTED_HOSTS;
}

/* Takes the steps below, in their order. All fail only for want of memory. */
int inventory_describe(struct inventory *inventory, struct calls *calls,
                       struct host_result *result);

void gpus_unite(struct inventory *inventory);
void meters_choose(struct inventory *inventory, struct host_result *result);
int gpus_describe(const struct inventory *inventory, struct host_result *result);
struct load *load_create(const struct inventory *inventory, struct host_result *result);
void model_apply(const struct inventory *inventory, struct load *load, struct host_result *result);
void meters_total(struct inventory *inventory, struct host_result *result);
void share_apply(const struct inventory *inventory, const struct load *load,
                 struct host_result *result);
int footprint_describe(const struct inventory *inventory, const struct load *load,
                       struct host_result *result);
int nics_describe(const struct inventory *inventory, struct host_result *result);
int profiling_describe(const struct inventory *inventory, struct host_result *result);
/* After calls_measure. */
int profile_describe(const struct inventory *inventory, const struct load *load,
                     const struct calls *calls, struct host_result *result);
int details_describe(const struct inventory *inventory, struct host_result *result);
