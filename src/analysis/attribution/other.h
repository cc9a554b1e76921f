/* What a whole-node meter sees beyond its parts, and whether the GPUs are among those. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum gpu_cover {
    GPUS_UNKNOWN,
    GPUS_INCLUDED,
    GPUS_EXCLUDED
};

/* All zero at first. */
struct other_finder {
    int64_t balance_uj; /* never positive between calls: what a lagging meter still owes */
    bool excludes_gpus;
    bool has_verdict, is_sure;
    double window_s, node_j, host_j, gpu_j;
    double last_gpu_w, last_beyond_w; /* over the last long window; 0 before it */
};

struct other_sample {
    int64_t span_ns;
    uint64_t node_uj, host_uj, gpu_uj; /* the host is CPU and DRAM */
    bool measured;                     /* none of them was bridged */
    enum gpu_cover told;
};

uint64_t other_find(struct other_finder *finder, const struct other_sample *sample);
