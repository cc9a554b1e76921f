/* A channel is one quantity of one device; a reading is its raw value at one moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reading {
    uint64_t raw; /* two's complement where the metric is signed */
    bool valid;
};

enum channel_kind {
    CHANNEL_COUNTER, /* only grows; differences have meaning */
    CHANNEL_GAUGE,   /* a value at the moment of reading */
    CHANNEL_PEAK,    /* the highest value since the reading before */
};

/* Each metric has one unit, into which a channel's scale turns its raw values. */
enum metric {
    METRIC_ENERGY,         /* counter, uJ */
    METRIC_POWER,          /* gauge, uW */
    METRIC_TEMPERATURE,    /* gauge, thousandths of a degree Celsius, signed */
    METRIC_FREQUENCY,      /* gauge, kHz */
    METRIC_UTIL,           /* gauge, % of time that a GPU computed */
    METRIC_MEM_UTIL,       /* gauge, % of time that a GPU's memory was read or written */
    METRIC_THROTTLED,      /* gauge, 1 while power or heat holds the clocks down, else 0 */
    METRIC_MEM_USED,       /* gauge, bytes */
    METRIC_MEM_PEAK,       /* peak, bytes, whoever holds them */
    METRIC_JOB_MEM_PEAK,   /* peak, bytes of a GPU held by processes known to be the job's */
    METRIC_OTHER_MEM_PEAK, /* peak, bytes of a GPU held by all other processes */
    METRIC_CPU_BUSY,       /* counter, ns, summed over the device's CPUs */
    METRIC_CPU_TOTAL,      /* counter, ns, busy or not */
    METRIC_READ_BYTES,     /* counter */
    METRIC_WRITE_BYTES,    /* counter */
    METRIC_TX_BYTES,       /* counter */
    METRIC_RX_BYTES,       /* counter */
    METRIC_UNKNOWN,        /* in a recording from a later release */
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
