/* Every counter of a node's NICs at one moment. */
#pragma once

#include "base/error.h"
#include "channel/nic.h"

#define SNAPSHOT_MOST_NICS 256
#define SNAPSHOT_MOST_COUNTERS 16384 /* of one NIC */

struct snapshot_counter {
    char name[NIC_NAME_SIZE];
    uint64_t value;
    int64_t unix_ns; /* the driver's stamp; 0 if there is none */
};

struct snapshot_nic {
    char name[48];
    struct nic_link link;
    int64_t unix_ns, monotonic_ns; /* when it was read; 0 if unknown */
    struct snapshot_counter *counters;
    size_t count;
};

/* All zero when empty. What is not known stays so. */
struct snapshot {
    char origin[512]; /* where it came from, for messages */
    char host[208], boot_id[40];
    int64_t started_unix_ns, finished_unix_ns;
    bool from_dump; /* its NICs are numbered by their place in the text */
    struct snapshot_nic *nics;
    size_t count;
};

/* Finds the NIC of that name, or adds it. NULL without memory, or past the limit. */
struct snapshot_nic *snapshot_nic(struct snapshot *snapshot, const char *name,
                                  enum nic_family family);

/* False without memory, or past the limit. */
bool snapshot_add(struct snapshot_nic *nic, const char *name, uint64_t value, int64_t unix_ns);

/*
 * Drops NICs without counters, puts both in order of name, and works out what the counters tell
 * of times and clocks. Fails if a counter is there twice, or there is none at all.
 */
int snapshot_settle(struct snapshot *snapshot, struct error *err);

/* In a settled snapshot. NULL if it is not there. */
const struct snapshot_counter *snapshot_find(const struct snapshot_nic *nic, const char *name);

void snapshot_clear(struct snapshot *snapshot);
