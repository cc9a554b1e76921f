/* The NICs of one host or of many, and the figures that are drawn from their amounts. */
#pragma once

#include "analysis/net/nics.h"

struct net_member {
    const struct nic_result *nic;
    char label[128]; /* with its host and round, where there are several */
};

enum net_measure {
    NET_TX_BYTES,
    NET_RX_BYTES,
    NET_TX_RATE,
    NET_RX_RATE,
    NET_LINK_SHARE,
    NET_TX_PACKETS,
    NET_RX_PACKETS,
    NET_TX_PACKET_SIZE,
    NET_RX_PACKET_SIZE,
    NET_TX_PAUSED,
    NET_RX_PAUSED,
    NET_TX_WAIT,
    NET_WRITES_BLOCKED,
    NET_READS_BLOCKED,
    NET_UNEXPECTED,
    NET_RETRIES,
    NET_REFUSALS,
    NET_TIMEOUTS,
    NET_DROPS,
    NET_LINK_ERRORS,
    NET_LINK_DOWNS,
    NET_LINK_REPLAYS,
    NET_CORRECTED,
    NET_IMBALANCE, /* of several NICs only */
    NET_MEASURES
};

enum net_unit {
    NET_COUNT,
    NET_BYTES,
    NET_BYTES_PER_S,
    NET_PERCENT,
    NET_RATIO,
};

struct net_measure_info {
    const char *key, *label;
    enum net_unit unit;
    enum {
        NET_SUM,
        NET_PER_SECOND,
        NET_MEAN, /* over all the NICs' packets or messages */
        NET_WORST,
    } combined;
    enum metric metric, per; /* per is METRIC_ENERGY, that is 0, where it is no ratio */
};

extern const struct net_measure_info net_measures[NET_MEASURES];

/* NAN if unknown. */
double nic_measure(const struct nic_result *nic, enum net_measure measure);

/* Of the time, in percent. */
double nic_paused(const struct nic_result *nic, enum direction direction, int traffic_class);

/* The link's speed as read or, for a Cassini, as built. NAN if unknown. */
double nic_bits_per_s(const struct nic_result *nic);

struct net_view {
    struct net_member *members;
    size_t count;
    double seconds;
    bool has_counters, all_counters;
    double values[NET_MEASURES];
    const struct net_member *highest[NET_MEASURES]; /* NULL where the value is unknown */
    bool at_least[NET_MEASURES];                    /* a sum that lacks some of its terms */
};

/* The hosts outlive the view. Clear it in any case. Fails only for want of memory. */
int net_view_make(const struct host_result *hosts, size_t count, double seconds,
                  struct net_view *view);
void net_view_clear(struct net_view *view);

/* Over all the NICs. NAN if none has it. */
double net_view_amount(const struct net_view *view, enum metric metric);

extern const char *const net_size_labels[NIC_SIZE_BINS];

/* Packets by size, over all the NICs. False if none tells. */
bool net_view_sizes(const struct net_view *view, double packets[NIC_SIZE_BINS][DIRECTIONS]);

/* One counter over all the NICs. */
struct net_row {
    const char *name;
    bool is_gauge;
    double total, most; /* of its growth */
    const struct net_member *busiest;
    size_t changed; /* on so many NICs */
};

/* Those that changed, in order of name. The caller frees them. */
int net_view_rows(const struct net_view *view, struct net_row **rows, size_t *count);

/* Copies the rows that grew most, but for those that an idle NIC counts too. Returns how many. */
size_t net_rows_movers(const struct net_row *rows, size_t count, struct net_row *movers,
                       size_t most);
