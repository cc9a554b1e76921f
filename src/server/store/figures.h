/* What a job, a node or a project used: exact sums that can be added and taken away again. */
#pragma once

#include "ledger/records.h"
#include "server/store/bytes.h"

/* Energy that a scheduler tells as one number is a fifth part, beside the components. */
#define PART_UNSPLIT COMPONENT_COUNT
#define PART_COUNT (COMPONENT_COUNT + 1)

/* The database holds these numbers: add new ones at the end. */
enum figure {
    PEAK_MEM_BYTES,
    PEAK_GPU_MEM_BYTES,
    PEAK_TEMP_C,
    SUM_RUN_NS, /* the first sum; on each node */
    SUM_COVERED_NS,
    SUM_ENERGY_UJ,                          /* of each part */
    SUM_TERMS = SUM_ENERGY_UJ + PART_COUNT, /* of each part, how many had each basis */
    SUM_MODELLED_UJ = SUM_TERMS + PART_COUNT * BASIS_MODELLED,
    SUM_CPU_NS,
    SUM_CPU_HELD_NS,
    SUM_CPU_USED_NS, /* USED over OF is a utilisation: they count only where both are known */
    SUM_CPU_OF_NS,
    SUM_MEM_HELD_KIB_S,
    SUM_MEM_USED_KIB_S,
    SUM_MEM_OF_KIB_S,
    SUM_GPU_HELD_NS,
    SUM_GPU_USED_NS,
    SUM_GPU_OF_NS,
    SUM_GPU_MEM_USED_KIB_S,
    SUM_GPU_MEM_OF_KIB_S,
    SUM_READ_BYTES,
    SUM_WRITE_BYTES,
    SUM_WAIT_NS,
    SUM_JOBS = SUM_WAIT_NS + PRESSURE_COUNT, /* counted when they start */
    SUM_WALL_NS,                             /* likewise, once they have ended */
    SUM_JOBS_UJ,                             /* a node's books */
    SUM_IDLE_UJ,
    SUM_SYSTEM_UJ,
    SUM_CHARGED_UJ, /* what the stored jobs have from the node */
    SUM_TX_BYTES,
    SUM_RX_BYTES,
    SUM_GPU_THROTTLED_NS,
    SUM_GPU_SLOWED_NS,
    FIGURE_COUNT
};

/* Start with known = 0; a value means something only where its bit is set. */
struct figures {
    uint64_t known;
    wide values[FIGURE_COUNT];
};

static inline bool figures_have(const struct figures *figures, unsigned figure)
{
    return figures->known >> figure & 1;
}

static inline wide figures_exact(const struct figures *figures, unsigned figure)
{
    return figures_have(figures, figure) ? figures->values[figure] : 0;
}

static inline double figures_real(const struct figures *figures, unsigned figure)
{
    return figures_have(figures, figure) ? (double)figures->values[figure] : NAN;
}

/* Adds to a sum, or raises a peak. */
void figures_put(struct figures *figures, unsigned figure, wide value);
void figures_put_known(struct figures *figures, unsigned figure, uint64_t value);
void figures_put_energy(struct figures *figures, unsigned part, struct energy energy);

/* The sign is 1 or -1. Peaks are never taken away. */
void figures_add(struct figures *sum, const struct figures *term, int sign);

/* The allocation may be LEDGER_UNKNOWN. */
void figures_put_usage(struct figures *figures, const struct ledger_usage *usage, uint64_t cpus,
                       uint64_t mem_bytes);
void figures_put_gpu(struct figures *figures, const struct ledger_gpu *gpu);

/* PART_COUNT stands for the total. */
enum basis figures_basis(const struct figures *figures, unsigned part);
wide figures_uj(const struct figures *figures, unsigned part);
double figures_joules(const struct figures *figures, unsigned part);

/* All but the GPUs' own, and so with what is not split. */
double figures_host_joules(const struct figures *figures);

/* NAN unless there is something to divide by. */
double figures_ratio(const struct figures *figures, unsigned above, unsigned below);

/* Of one of the USED figures, over the OF that follows it. */
static inline double figures_use_pct(const struct figures *figures, unsigned used)
{
    return 100 * figures_ratio(figures, used, used + 1);
}

void figures_write(const struct figures *figures, struct bytes *bytes);
void figures_read(struct figures *figures, struct reader *reader);
