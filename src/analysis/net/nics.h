/* What a host's NICs did, whether readings or two snapshots tell of it. */
#pragma once

#include "analysis/result.h"

#define NIC_SIZE_BINS 12

enum direction {
    SENT,
    RECEIVED,
    DIRECTIONS
};

enum change_kind {
    CHANGE_COUNTED,
    CHANGE_GAUGE,
    CHANGE_RESET,
    CHANGE_SATURATED,
};

struct counter_change {
    char name[NIC_NAME_SIZE];
    enum change_kind kind;
    uint64_t before, after;
    uint64_t growth; /* 0 unless it is counted */
};

struct nic_result {
    char name[48];
    struct nic_link link;
    double seconds;
    double amounts[NIC_METRICS]; /* NAN if unknown */
    uint64_t at_least;           /* a bit for each amount that misses some of the time */

    /* From snapshots only: the counters that both have, in order of name. */
    struct counter_change *counters;
    size_t counter_count, changed;
    bool has_counters;
};

struct network_result {
    struct nic_result *nics;
    size_t count;
    bool all_counters; /* the user wants each one that changed */

    /* For charts only: the bytes of all NICs in steps from the start; NULL if unknown. */
    float *bytes[DIRECTIONS];
    size_t step_count;
    double step_s;
};

static inline double nic_amount(const struct nic_result *nic, enum metric metric)
{
    return nic->amounts[metric - METRIC_TX_BYTES];
}

static inline bool nic_is_partial(const struct nic_result *nic, enum metric metric)
{
    return nic->at_least >> (metric - METRIC_TX_BYTES) & 1;
}

/* NULL if it is not there. */
const struct counter_change *nic_counter(const struct nic_result *nic, const char *name);

void network_result_free(struct network_result *network);
