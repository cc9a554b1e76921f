/* What a host's NICs together did at any moment, for regions and for charts. */
#pragma once

#include "analysis/inventory.h"
#include "analysis/regions/regions.h"

/* Which of a region's figures the metric adds to; REGION_TRAFFICS for none. */
enum region_traffic traffic_kind_of(enum metric metric);

/* Sums since the window began, at each time when a NIC was read. All zero when empty. */
struct traffic {
    int64_t *times_ns;
    size_t count;
    double *sums[REGION_TRAFFICS]; /* NULL for a figure that is unknown, or always 0 */
    bool known[REGION_TRAFFICS];
};

/* Clear it in any case. Fails only for want of memory. */
int traffic_build(const struct inventory *inventory, const struct network_result *network,
                  struct traffic *traffic);
void traffic_clear(struct traffic *traffic);

struct call;

/* The spans are in order, and apart. */
void traffic_within(const struct traffic *traffic, const struct call *spans, size_t count,
                    double figures[REGION_TRAFFICS]);

/* Gives the result its rates over time, if the bytes were sketched. */
int traffic_draw(const struct inventory *inventory, struct network_result *network);
