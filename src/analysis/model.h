/* The figures of the model for nodes with no CPU meter, and of the first guess at idle power. */
#pragma once

/* The part of its rated power that a processor draws at rest (Cloud Carbon Footprint). */
#define CPU_IDLE_FRACTION 0.21
#define DRAM_IDLE_FRACTION 0.5

/* Green Algorithms' figure. */
#define DRAM_W_PER_BYTE 0.3725e-9

/* Quiet is less than this many CPUs busy: on a large node, one busy core is no quiet. */
#define QUIET_CPUS 0.25

static inline double model_cpu_w(double rated_w, double util)
{
    return rated_w * (CPU_IDLE_FRACTION + (1 - CPU_IDLE_FRACTION) * util);
}
