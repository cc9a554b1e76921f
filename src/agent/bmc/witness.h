/* Holds a BMC's energy counter against its power readings. */
#pragma once

#include "channel/channel.h"

/* All zero at first. */
struct witness {
    bool fine;         /* the counter has shown a fraction of a watt-hour */
    const char *fault; /* once set, it stays: switching back and forth would blur the books */
    int64_t last_ns, still_ns, compared_ns;
    uint64_t last_mj, last_uw; /* 0 after a gap */
    double counted_j, integrated_j;
};

/* Takes every pair of readings, valid or not. True if the counter is the better of the two. */
bool witness_believes(struct witness *witness, int64_t time_ns, struct reading energy_mj,
                      struct reading power_uw);

/* Likewise where there is no power to hold it against. True unless its steps are too rare. */
bool witness_believes_alone(struct witness *witness, int64_t time_ns, struct reading energy_mj);
