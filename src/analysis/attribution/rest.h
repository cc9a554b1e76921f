/* Learns, as the node runs, what a socket or the memory draws at rest. */
#pragma once

#include <stdint.h>

/* All zero at first. */
struct rest_learner {
    double watts;
    double weight_s;   /* of the intervals behind that */
    double least_util; /* in those intervals; 0 once a quiet one has been seen */
    double window_s, window_j, window_busy_s;
};

struct rest_sample {
    int64_t span_ns;
    uint64_t energy_uj, busy_ns;
    unsigned cpus;
    double idle_fraction; /* of the power under full load: the guess, until the node is quiet */
};

void rest_learn(struct rest_learner *learner, const struct rest_sample *sample);
