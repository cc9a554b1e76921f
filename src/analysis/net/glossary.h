/* What counters mean, and the groups into which HPE sorts some of Cassini's. */
#pragma once

#include <stdbool.h>

#define NET_GROUPS 12

struct net_group {
    const char *name, *subject;
};

extern const struct net_group net_groups[NET_GROUPS];

struct net_entry {
    const char *pattern; /* '#' stands for a number, and a final '*' for anything */
    unsigned groups;     /* a bit for each */
    const char *unit;    /* NULL if unknown */
    const char *meaning; /* of the counter or, failing that, of its part of the NIC; may be empty */
};

/* Never NULL. */
const struct net_entry *net_entry_for(const char *counter);

/* Whether it runs on a NIC that does nothing: idle cycles, and the link's own signalling. */
bool net_counter_is_background(const char *counter);
