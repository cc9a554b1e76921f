/* What the figures mean, in plain words. docs/network.md lists the thresholds. */
#pragma once

#include "analysis/net/view.h"
#include "base/units.h"

enum net_level {
    NET_OK,
    NET_NOTE,
    NET_PROBLEM
};

extern const char *const net_level_names[NET_PROBLEM + 1];

struct net_verdict {
    const char *key, *topic;
    enum net_level level;
    char text[768];
};

#define NET_MOST_VERDICTS 12

/* One for each topic that the NICs tell of. Returns how many. */
size_t net_verdicts(const struct net_view *view, struct net_verdict verdicts[NET_MOST_VERDICTS]);

/* For people to read. NAN gives "-". */
const char *net_quantity(char text[UNITS_TEXT], double value, enum net_unit unit);

#define NET_FLOW_TEXT (UNITS_TEXT + 16)

/* Bytes or their rate, for the middle of a sentence: "at least 5 MB/s", "an unknown amount". */
const char *net_flow(char text[NET_FLOW_TEXT], const struct net_view *view,
                     enum net_measure measure);
