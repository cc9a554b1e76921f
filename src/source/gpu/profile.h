/* One GPU's profiling counts, from its driver's means and rates. */
#pragma once

#include "source/source.h"

/* In the order of the counts from PROF_ENGINE on. */
enum gpu_figure {
    GPU_ENGINE,
    GPU_SM,
    GPU_OCCUPANCY,
    GPU_TENSOR,
    GPU_FP64,
    GPU_FP32,
    GPU_FP16,
    GPU_BANDWIDTH,
    GPU_PCIE_TX, /* those before are parts of 1, and the rest bytes a second */
    GPU_PCIE_RX,
    GPU_LINK_TX,
    GPU_LINK_RX,
    GPU_FIGURES
};

struct gpu_profile {
    const struct source_context *context; /* NULL if the profiler is off */
    char name[48];
    size_t first_channel;
    int64_t counted_ns; /* up to when; 0 while it is not wanted */
    double counts[PROF_GPU_COUNTS];
    enum gpu_profiling cause;
};

/* Adds channels to the catalog's last device, if the profiler is on. */
void gpu_profile_init(struct gpu_profile *profile, const struct source_context *context,
                      struct catalog *catalog);

/* Whether to read it now. Time in which it is not wanted is not counted. */
bool gpu_profile_is_wanted(struct gpu_profile *profile);

void gpu_figures_clear(double figures[GPU_FIGURES]);

/* The figures held since the last call. Returns whether any of them is a possible value. */
bool gpu_profile_add(struct gpu_profile *profile, const double figures[GPU_FIGURES],
                     int64_t now_ns);

void gpu_profile_put(const struct gpu_profile *profile, struct reading *out);
