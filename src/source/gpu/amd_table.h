/* amdgpu's binary gpu_metrics file, whose fields move from one version to the next. */
#pragma once

#include "channel/channel.h"

#define AMD_TABLE_MAX_BYTES 4096
#define AMD_MAX_PARTITIONS 8
#define AMD_ENERGY_UNITS_PER_J 65536

enum amd_table_kind {
    AMD_TABLE_NONE,       /* too short to have a version */
    AMD_TABLE_UNKNOWN,    /* another version, or the wrong size for its own */
    AMD_TABLE_INTEGRATED, /* of a client APU */
    AMD_TABLE_KNOWN,
};

struct amd_table {
    unsigned major, minor;
    /* Energy in AMD's units, power in uW, temperature in m°C, frequency in MHz. */
    struct reading values[METRIC_SLOWED + 1];
    struct reading partition_util[AMD_MAX_PARTITIONS];
    /* From 1.6 on: the firmware's cycles, and those held back by each of five limits. */
    struct reading cycles, limited_cycles[5];
    struct reading link_bytes[2]; /* from 1.4 on: read and written over all XGMI links, so far */
};

/* Unless the version is known, all values are invalid. */
enum amd_table_kind amd_table_decode(const unsigned char *bytes, size_t length,
                                     struct amd_table *table);

/*
 * METRIC_THROTTLED or METRIC_SLOWED: whether the card is so now or, where it counts cycles, was for
 * most of the time between.
 */
struct reading amd_table_throttled(const struct amd_table *before, const struct amd_table *now,
                                   enum metric metric);
