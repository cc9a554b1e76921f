#include "agent/bmc/witness.h"

#include "base/clock.h"

#define J_PER_WH 3600
#define STALLED_NS (20 * NS_PER_S)
#define STALLED_ALONE_NS (60 * NS_PER_S)
#define COMPARED_NS (60 * NS_PER_S)

static void compare(struct witness *witness, int64_t span_ns, uint64_t step_mj, uint64_t power_uw)
{
    witness->still_ns = step_mj ? 0 : witness->still_ns + span_ns;
    if (witness->still_ns >= STALLED_NS)
        witness->fault = "it stood still for 20 s";
    witness->counted_j += (double)step_mj / 1e3;
    witness->integrated_j += (double)(witness->last_uw + power_uw) / 2e6 * clock_seconds(span_ns);
    witness->compared_ns += span_ns;
    if (witness->compared_ns < COMPARED_NS)
        return;
    /* Wide, since power readings miss what lies between them; wrong units are wider still. */
    double ratio = witness->counted_j / witness->integrated_j;
    if (!witness->fault && (ratio < 1.0 / 3 || ratio > 3))
        witness->fault = "it is far from the power readings";
    witness->compared_ns = 0;
    witness->counted_j = witness->integrated_j = 0;
}

bool witness_believes(struct witness *witness, int64_t time_ns, struct reading energy_mj,
                      struct reading power_uw)
{
    bool both = energy_mj.valid && power_uw.valid;
    /* A watt-hour is many seconds of a node's draw, which short jobs would get or miss whole. */
    witness->fine |= energy_mj.valid && (energy_mj.raw + 500) / 1000 % J_PER_WH != 0;
    if (both && witness->fine && !witness->fault && witness->last_mj &&
        energy_mj.raw >= witness->last_mj)
        compare(witness, time_ns - witness->last_ns, energy_mj.raw - witness->last_mj,
                power_uw.raw);
    witness->last_ns = time_ns;
    witness->last_mj = both ? energy_mj.raw : 0;
    witness->last_uw = power_uw.raw;
    return witness->fine && !witness->fault;
}

/* A step goes to the jobs of the moment, even if it holds the energy of hours. */
bool witness_believes_alone(struct witness *witness, int64_t time_ns, struct reading energy_mj)
{
    if (energy_mj.valid) {
        bool still = energy_mj.raw == witness->last_mj;
        witness->still_ns = still ? witness->still_ns + time_ns - witness->last_ns : 0;
        witness->last_ns = time_ns;
        witness->last_mj = energy_mj.raw;
    }
    if (!witness->fault && witness->still_ns >= STALLED_ALONE_NS)
        witness->fault = "it stood still for a minute";
    return !witness->fault;
}
