/* What the marked parts of a program used, on one host or on several. */
#pragma once

#include "analysis/result.h"
#include "analysis/spread.h"

#define REGION_NAME_SIZE 256

/* What all the NICs of its hosts did meanwhile. */
enum region_traffic {
    TRAFFIC_TX_BYTES,
    TRAFFIC_RX_BYTES,
    TRAFFIC_TX_PACKETS,
    TRAFFIC_RX_PACKETS,
    TRAFFIC_ERRORS,    /* retries, time-outs, refusals, drops, link errors and interruptions */
    TRAFFIC_TX_PAUSED, /* seconds, summed over NICs and traffic classes */
    TRAFFIC_RX_PAUSED,
    TRAFFIC_TX_WAIT,
    REGION_TRAFFICS
};

struct region_rank {
    unsigned rank;
    uint64_t calls;
    double runtime_s; /* with at least one of its calls open */
    double energy_j;  /* its host's, over that time; NAN if unknown */
};

/* Overlapping calls on a host count once, except in the figures of single calls and ranks. */
struct region_result {
    char name[REGION_NAME_SIZE];
    uint64_t calls;
    double runtime_s;
    struct energy energy;
    double power_w; /* the mean, of its hosts together */
    double cpu_util_pct, gpu_mem_peak_bytes;
    double traffic[REGION_TRAFFICS]; /* NAN if unknown */
    bool interpolated; /* its calls are, on average, shorter than the time between readings */
    struct spread call_s, call_j;
    struct region_rank *ranks; /* in rising order */
    size_t rank_count;
};

/*
 * Merges the regions of these hosts, which are in order of round, by name, in order of first
 * appearance. Hosts and rounds add up, but a round's runtime is its longest host's. Free the
 * result with regions_free. Fails only for want of memory.
 */
int regions_of_hosts(const struct host_result *hosts, size_t count, struct region_result **regions,
                     size_t *region_count);

void regions_free(struct region_result *regions, size_t count);
