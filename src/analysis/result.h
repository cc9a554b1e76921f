/* What the analysis gives. A figure that was not measured is NAN, or has no basis. */
#pragma once

#include "analysis/figure.h"
#include "analysis/profiling/profiling.h"
#include "analysis/step_series.h"
#include "channel/catalog.h"
#include "channel/host_info.h"

/* From most to least trustworthy; a sum has the worst basis of its terms. */
enum basis {
    BASIS_NONE,
    BASIS_COUNTER,
    BASIS_INTEGRATED,
    BASIS_MODELLED
};

struct energy {
    uint64_t uj;
    enum basis basis;
};

enum component {
    COMPONENT_CPU,
    COMPONENT_DRAM,
    COMPONENT_GPU,
    COMPONENT_OTHER,
    COMPONENT_COUNT
};

extern const char *const component_names[COMPONENT_COUNT];
extern const char *const basis_names[BASIS_MODELLED + 1]; /* NULL for BASIS_NONE */

static inline double energy_joules(struct energy energy)
{
    return energy.basis ? (double)energy.uj / 1e6 : NAN;
}

/* Sums stop at 18 TJ, and what one meter gained at once at 1 TJ. A report warns of either. */
#define ENERGY_MOST_STEP_UJ UINT64_C(1000000000000000000)

static inline void energy_add(struct energy *sum, struct energy term)
{
    if (__builtin_add_overflow(sum->uj, term.uj, &sum->uj))
        sum->uj = UINT64_MAX;
    sum->basis = term.basis > sum->basis ? term.basis : sum->basis;
}

/* A card that the job holds some of, or one of that card's parts, which follow it. */
struct gpu_result {
    struct device device;
    struct energy energy; /* the job's share */
    double power_w, util_pct, mem_util_pct, temp_max_c, throttled_s, slowed_s, clock_mhz;
    double mem_peak_bytes; /* the job's, as best known */
    double mem_last_bytes; /* at the last reading of a run that has not finished */
    double device_mem_peak_bytes, process_mem_peak_bytes;
};

struct core_result {
    unsigned number;
    double util_pct, frequency_mhz, energy_j;
};

/* Any meter or thermometer, counted or not. */
struct sensor_result {
    char source[24], name[48];
    enum device_kind kind;
    bool counted;
    struct energy energy;
    double temp_max_c;
};

enum sharing {
    SHARING_NONE,
    SHARING_ALLOCATION, /* a scheduler gave the job part of the node */
    SHARING_OTHERS,     /* with no known allocation, others took over 5% of the CPUs */
};

enum idle_origin {
    IDLE_CONFIGURED,
    IDLE_LEARNED,
    IDLE_ESTIMATED
};

/* The figures that add up over hosts. */
struct usage {
    double runtime_s;
    struct energy total, components[COMPONENT_COUNT];
    struct energy own;  /* the command's share of the total */
    struct energy wall; /* the total as drawn at the wall; modelled, and only with a wall model */
    double wall_error_pct; /* the model's own; of several, the worst */
    struct energy
        charged; /* what the footprint starts from: the total or wall, or the share of it */
    struct weighing carbon, price; /* of that and the overhead, in joules, by the factors' series */
    double held_node_s;            /* the runtime times the part of the node that the job held */
    double coverage;
    double cpu_util_pct, mem_peak_bytes, gpu_mem_peak_bytes;
    double disk_read_bytes, disk_write_bytes;
    double job_cpu_s, job_mem_peak_bytes, job_read_bytes, job_write_bytes;
};

struct host_rank {
    unsigned rank;
    bool ended;
    int exit_status;
};

struct region_result;
struct profile;
struct host_evidence;
struct host_tracks;
struct power_track;
struct network_result;

struct host_result {
    struct host_info info;
    unsigned round;
    bool complete;
    int64_t from_unix_ns; /* where its runtime begins */
    struct usage usage;
    struct energy node; /* a whole-node meter's own figure */
    enum sharing sharing;
    double others_cpu_pct, idle_w;
    enum idle_origin idle_origin;

    struct gpu_result *gpus;
    size_t gpu_count;
    struct core_result *cores;
    size_t core_count;
    struct sensor_result *sensors;
    size_t sensor_count;
    struct region_result *regions;
    size_t region_count;
    struct network_result *network; /* NULL if no NIC was read */
    struct profile *profile;        /* NULL unless a detail was asked for */
    struct host_tracks *tracks;     /* NULL unless it is for a calibration */
    struct host_evidence *evidence; /* for advice */
    struct power_track *own_track;  /* NULL unless there are stacks to weigh */
    struct host_rank *ranks;        /* not the analysis's to fill, but freed with the rest */
    size_t rank_count;
    struct profiling profiling;
    struct text_list warnings;
};

/* Every figure unknown. */
extern const struct usage usage_unknown;

/* Sums hosts, which are in order of round. A round's runtime is its longest host's. */
struct usage usage_of_hosts(const struct host_result *hosts, size_t count);

void host_result_clear(struct host_result *host);
