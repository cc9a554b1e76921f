/* Two experiments' network figures, side by side. */
#pragma once

#include "analysis/net/view.h"
#include "report/json_build.h"

struct net_total {
    char name[NIC_NAME_SIZE];
    double growth; /* NAN if it is not known on some NIC */
};

/* All zero when empty. */
struct net_side {
    struct spread measures[NET_MEASURES]; /* over its rounds */
    struct net_total *counters;           /* summed over NICs and rounds; in order of name */
    size_t counter_count;
    unsigned rounds_with_counters;
    bool lists_all; /* a counter that is not listed is absent, rather than unchanged */
};

/* These fail only for want of memory. */
int net_side_add_round(struct net_side *side, const struct host_result *hosts, size_t count,
                       double seconds);
int net_side_add_counter(struct net_side *side, const char *name, double growth);
void net_side_clear(struct net_side *side);

/* Begins with an empty line. Prints nothing if neither has a NIC. */
void net_sides_write_text(const struct net_side sides[2], FILE *out);

/* Adds the key "network". */
void net_sides_put_json(const struct net_side sides[2], json_object *root);
