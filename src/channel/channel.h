/* A channel is one quantity of one device; a reading is its raw value at one moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "channel/profiled.h"

struct reading {
    uint64_t raw; /* two's complement where the metric is signed */
    bool valid;
};

enum channel_kind {
    CHANNEL_COUNTER, /* only grows; differences have meaning */
    CHANNEL_GAUGE,   /* a value at the moment of reading */
    CHANNEL_PEAK,    /* the highest value since the reading before */
};

#define TRAFFIC_CLASSES 8

/* Each metric has one unit, into which a channel's scale turns its raw values. */
enum metric {
    METRIC_ENERGY,         /* counter, uJ */
    METRIC_POWER,          /* gauge, uW */
    METRIC_TEMPERATURE,    /* gauge, thousandths of a degree Celsius, signed */
    METRIC_FREQUENCY,      /* gauge, kHz */
    METRIC_UTIL,           /* gauge, % of time that a GPU computed */
    METRIC_MEM_UTIL,       /* gauge, % of time that a GPU's memory was read or written */
    METRIC_THROTTLED,      /* gauge, 1 while power or heat holds the clocks down, else 0 */
    METRIC_SLOWED,         /* likewise for heat or a fault alone, and not the card's power limit */
    METRIC_MEM_USED,       /* gauge, bytes */
    METRIC_MEM_PEAK,       /* peak, bytes, whoever holds them */
    METRIC_JOB_MEM_PEAK,   /* peak, bytes of a GPU held by processes known to be the job's */
    METRIC_OTHER_MEM_PEAK, /* peak, bytes of a GPU held by all other processes */
    METRIC_CPU_BUSY,       /* counter, ns, summed over the device's CPUs */
    METRIC_CPU_TOTAL,      /* counter, ns, busy or not */
    METRIC_READ_BYTES,     /* counter */
    METRIC_WRITE_BYTES,    /* counter */

    /* A NIC's, all of them counters. channel/nic.c says what each is made of. */
    METRIC_TX_BYTES,
    METRIC_RX_BYTES,
    METRIC_TX_PACKETS,
    METRIC_RX_PACKETS,
    METRIC_RETRIES,
    METRIC_TIMEOUTS,
    METRIC_REFUSALS, /* for want of a resource at the receiver */
    METRIC_DROPS,
    METRIC_LINK_ERRORS,
    METRIC_LINK_DOWNS,
    METRIC_LINK_REPLAYS,
    METRIC_GOOD_CODEWORDS,
    METRIC_CORRECTED_CODEWORDS,
    METRIC_HOST_WRITES, /* packets on PCIe, and the cycles that they were held up */
    METRIC_HOST_WRITES_BLOCKED,
    METRIC_HOST_READS,
    METRIC_HOST_READS_BLOCKED,
    METRIC_EXPECTED_MESSAGES,
    METRIC_UNEXPECTED_MESSAGES,
    METRIC_TX_WAIT,   /* ticks, of a length that the vendor chooses */
    METRIC_TX_PAUSED, /* ns; one metric for each traffic class */
    METRIC_RX_PAUSED = METRIC_TX_PAUSED + TRAFFIC_CLASSES,
    METRIC_LAST_OF_NIC = METRIC_RX_PAUSED + TRAFFIC_CLASSES - 1,

    METRIC_PROFILED, /* a counter for each of the profilers' counts */
    METRIC_GPU_PROFILING = METRIC_PROFILED + PROF_COUNTS, /* gauge, an enum gpu_profiling */

    METRIC_UNKNOWN, /* in a recording from a later release */
};

struct metric_info {
    const char *name; /* as recordings spell it */
    const char *unit;
    enum channel_kind kind;
};

extern const struct metric_info metric_infos[METRIC_UNKNOWN + 1];

struct channel {
    size_t device; /* index in the catalog */
    enum metric metric;
    enum channel_kind kind;
    uint64_t scale_num, scale_den; /* value = raw * scale_num / scale_den */
    uint64_t range;                /* raw value at which a counter wraps; 0 if unknown or never */
    uint64_t max_power_w; /* energy and power: above this a reading is false; 0: no limit */
};
