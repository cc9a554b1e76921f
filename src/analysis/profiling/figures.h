/* The figures that are made from the profilers' counts, for reports, curves and the API alike. */
#pragma once

#include "channel/profiled.h"

enum prof_subject {
    PROF_OF_CPU,
    PROF_OF_IO, /* the job's own calls */
    PROF_OF_MOUNT,
    PROF_OF_GPU,
    PROF_SUBJECTS
};

enum prof_unit {
    PROF_RATIO,
    PROF_GHZ,
    PROF_PERCENT,
    PROF_BYTES_PER_S,
    PROF_PER_S,
    PROF_NUMBER,
    PROF_BYTES,
    PROF_SECONDS
};

/* In place of a count to divide by: the time that passed, or nothing. */
#define PROF_TIME PROF_COUNTS
#define PROF_NOTHING (PROF_COUNTS + 1)

/*
 * Id, key, unit, the count and what it is divided by, its chart, and its name there. Stored curves
 * hold the places in this list: add new ones at the end.
 */
#define PROF_EACH_RATE(X)                                                                          \
    X(IPC, "ipc", RATIO, INSTRUCTIONS, CYCLES, "Instructions per cycle", "")                       \
    X(FREQUENCY, "frequency_ghz", GHZ, CYCLES, CYCLES_NS, "Frequency", "Actual")                   \
    X(REF_FREQUENCY, "ref_frequency_ghz", GHZ, REF_CYCLES, CYCLES_NS, "Frequency", "Reference")    \
    X(CACHE_MISS, "cache_miss_pct", PERCENT, CACHE_MISSES, CACHE_REFERENCES, "Misses", "Cache")    \
    X(BRANCH_MISS, "branch_miss_pct", PERCENT, BRANCH_MISSES, BRANCHES, "Misses", "Branch")        \
    X(L1D_MISS, "l1d_miss_pct", PERCENT, L1D_MISSES, L1D_READS, "Cache misses", "L1D reads")       \
    X(LLC_READ_MISS, "llc_read_miss_pct", PERCENT, LLC_READ_MISSES, LLC_READS, "Cache misses",     \
      "LLC reads")                                                                                 \
    X(LLC_WRITE_MISS, "llc_write_miss_pct", PERCENT, LLC_WRITE_MISSES, LLC_WRITES, "Cache misses", \
      "LLC writes")                                                                                \
    X(FAULT_RATE, "page_faults_per_s", PER_S, PAGE_FAULTS, TIME, "Page faults", "")                \
    X(SWITCH_RATE, "context_switches_per_s", PER_S, SWITCHES, TIME, "Scheduling", "Switches")      \
    X(MIGRATION_RATE, "cpu_migrations_per_s", PER_S, MIGRATIONS, TIME, "Scheduling", "Migrations") \
    X(READ_SPEED, "read_bytes_per_s", BYTES_PER_S, READ_BYTES, TIME, "Bandwidth", "Read")          \
    X(WRITE_SPEED, "write_bytes_per_s", BYTES_PER_S, WRITE_BYTES, TIME, "Bandwidth", "Written")    \
    X(READ_RATE, "reads_per_s", PER_S, READS, TIME, "Operations", "Reads")                         \
    X(WRITE_RATE, "writes_per_s", PER_S, WRITES, TIME, "Operations", "Writes")                     \
    X(METADATA_RATE, "metadata_ops_per_s", PER_S, METADATA_OPS, TIME, "Operations", "Metadata")    \
    X(ENGINE, "engine_pct", PERCENT, ENGINE, ENGINE_WATCHED, "Activity", "Engine")                 \
    X(SM, "sm_pct", PERCENT, SM, SM_WATCHED, "Activity", "SMs")                                    \
    X(OCCUPANCY, "occupancy_pct", PERCENT, OCCUPANCY, OCCUPANCY_WATCHED, "Activity", "Occupancy")  \
    X(BANDWIDTH, "memory_bandwidth_pct", PERCENT, BANDWIDTH, BANDWIDTH_WATCHED, "Activity",        \
      "Memory")                                                                                    \
    X(TENSOR, "tensor_pct", PERCENT, TENSOR, TENSOR_WATCHED, "Pipes", "Tensor")                    \
    X(FP64, "fp64_pct", PERCENT, FP64, FP64_WATCHED, "Pipes", "FP64")                              \
    X(FP32, "fp32_pct", PERCENT, FP32, FP32_WATCHED, "Pipes", "FP32")                              \
    X(FP16, "fp16_pct", PERCENT, FP16, FP16_WATCHED, "Pipes", "FP16")                              \
    X(PCIE_TX_SPEED, "pcie_tx_bytes_per_s", BYTES_PER_S, PCIE_TX, PCIE_TX_WATCHED, "Traffic",      \
      "PCIe out")                                                                                  \
    X(PCIE_RX_SPEED, "pcie_rx_bytes_per_s", BYTES_PER_S, PCIE_RX, PCIE_RX_WATCHED, "Traffic",      \
      "PCIe in")                                                                                   \
    X(LINK_TX_SPEED, "link_tx_bytes_per_s", BYTES_PER_S, LINK_TX, LINK_TX_WATCHED, "Traffic",      \
      "Link out")                                                                                  \
    X(LINK_RX_SPEED, "link_rx_bytes_per_s", BYTES_PER_S, LINK_RX, LINK_RX_WATCHED, "Traffic",      \
      "Link in")

/* The id is the count's. */
#define PROF_EACH_TOTAL(X)                    \
    X(TASK_NS, "cpu_s", SECONDS)              \
    X(CYCLES, "cycles", NUMBER)               \
    X(INSTRUCTIONS, "instructions", NUMBER)   \
    X(CACHE_MISSES, "cache_misses", NUMBER)   \
    X(BRANCH_MISSES, "branch_misses", NUMBER) \
    X(PAGE_FAULTS, "page_faults", NUMBER)     \
    X(MAJOR_FAULTS, "major_faults", NUMBER)   \
    X(SWITCHES, "context_switches", NUMBER)   \
    X(MIGRATIONS, "cpu_migrations", NUMBER)   \
    X(READ_BYTES, "read_bytes", BYTES)        \
    X(WRITE_BYTES, "write_bytes", BYTES)      \
    X(READS, "reads", NUMBER)                 \
    X(WRITES, "writes", NUMBER)               \
    X(METADATA_OPS, "metadata_ops", NUMBER)   \
    X(ERRORS, "errors", NUMBER)               \
    X(PCIE_TX, "pcie_tx_bytes", BYTES)        \
    X(PCIE_RX, "pcie_rx_bytes", BYTES)        \
    X(LINK_TX, "link_tx_bytes", BYTES)        \
    X(LINK_RX, "link_rx_bytes", BYTES)

#define PROF_AS_RATE(id, ...) PROF_RATE_##id,
#define PROF_AS_TOTAL(id, ...) PROF_TOTAL_##id,
enum prof_figure_id {
    PROF_EACH_RATE(PROF_AS_RATE) PROF_EACH_TOTAL(PROF_AS_TOTAL) PROF_FIGURES
};

#define PROF_RATES PROF_TOTAL_TASK_NS

struct prof_figure {
    const char *key;
    enum prof_unit unit;
    unsigned above, below;
    const char *chart, *name; /* NULL for a total */
};

extern const struct prof_figure prof_figures[PROF_FIGURES];

struct prof_unit_info {
    const char *symbol;
    double factor;     /* from the quotient of the counts */
    double curve_step; /* what 1 stands for in a stored curve */
};

extern const struct prof_unit_info prof_units[PROF_SECONDS + 1];
