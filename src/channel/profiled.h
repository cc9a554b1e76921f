/* What the profilers count. Every count only grows, so counts add up over time and over hosts. */
#pragma once

/* A GPU's figure may be missing at times, so each is followed by the time for which it was known.
 */
#define PROF_WATCHED(X, id, name, suffix, unit) \
    X(id, name suffix, unit) X(id##_WATCHED, name "_watched_ns", "ns")

/* Each has its name in recordings and messages, and its unit. */
#define PROF_EACH_COUNT(X)                                            \
    X(TASK_NS, "task_ns", "ns")                                       \
    X(PAGE_FAULTS, "page_faults", "1")                                \
    X(MAJOR_FAULTS, "major_faults", "1")                              \
    X(SWITCHES, "context_switches", "1")                              \
    X(MIGRATIONS, "cpu_migrations", "1")                              \
    X(CYCLES, "cycles", "1")                                          \
    X(INSTRUCTIONS, "instructions", "1")                              \
    X(CACHE_REFERENCES, "cache_references", "1")                      \
    X(CACHE_MISSES, "cache_misses", "1")                              \
    X(BRANCHES, "branches", "1")                                      \
    X(BRANCH_MISSES, "branch_misses", "1")                            \
    X(REF_CYCLES, "ref_cycles", "1")                                  \
    X(L1D_READS, "l1d_reads", "1")                                    \
    X(L1D_MISSES, "l1d_misses", "1")                                  \
    X(LLC_READS, "llc_reads", "1")                                    \
    X(LLC_READ_MISSES, "llc_read_misses", "1")                        \
    X(LLC_WRITES, "llc_writes", "1")                                  \
    X(LLC_WRITE_MISSES, "llc_write_misses", "1")                      \
    X(CYCLES_NS, "cycles_ns", "ns") /* in which cycles are counted */ \
    X(ENDED_SWITCHES, "ended_context_switches", "1")                  \
    X(READ_BYTES, "read_bytes", "B")                                  \
    X(WRITE_BYTES, "write_bytes", "B")                                \
    X(READS, "reads", "1")                                            \
    X(WRITES, "writes", "1")                                          \
    X(METADATA_OPS, "metadata_ops", "1")                              \
    X(ERRORS, "errors", "1")                                          \
    PROF_WATCHED(X, ENGINE, "engine", "_ns", "ns")                    \
    PROF_WATCHED(X, SM, "sm", "_ns", "ns")                            \
    PROF_WATCHED(X, OCCUPANCY, "occupancy", "_ns", "ns")              \
    PROF_WATCHED(X, TENSOR, "tensor", "_ns", "ns")                    \
    PROF_WATCHED(X, FP64, "fp64", "_ns", "ns")                        \
    PROF_WATCHED(X, FP32, "fp32", "_ns", "ns")                        \
    PROF_WATCHED(X, FP16, "fp16", "_ns", "ns")                        \
    PROF_WATCHED(X, BANDWIDTH, "memory_bandwidth", "_ns", "ns")       \
    PROF_WATCHED(X, PCIE_TX, "pcie_tx", "_bytes", "B")                \
    PROF_WATCHED(X, PCIE_RX, "pcie_rx", "_bytes", "B")                \
    PROF_WATCHED(X, LINK_TX, "link_tx", "_bytes", "B")                \
    PROF_WATCHED(X, LINK_RX, "link_rx", "_bytes", "B")

#define PROF_AS_ENUM(id, ...) PROF_##id,
enum prof_count {
    PROF_EACH_COUNT(PROF_AS_ENUM) PROF_COUNTS
};

#define PROF_EVENTS PROF_CYCLES_NS /* those before it are perf_event's */
#define PROF_CALL_COUNTS 4         /* from PROF_READ_BYTES on: those of a process */
#define PROF_MOUNT_COUNTS 6
#define PROF_GPU_COUNTS (PROF_COUNTS - PROF_ENGINE)

/* Why a GPU gives no profile, if it gives none. Recordings hold these numbers. */
enum gpu_profiling {
    GPU_PROFILING_WORKS,
    GPU_PROFILING_NO_SOURCE,
    GPU_PROFILING_DENIED,
    GPU_PROFILING_GPM_FAILED,
    GPU_PROFILING_NO_LIBCURL,
    GPU_PROFILING_NO_ANSWER,
    GPU_PROFILING_NOT_EXPORTED,
    GPU_PROFILING_UNKNOWN
};
