/* Network cards: which of their own counters make each metric, for readings and snapshots alike. */
#pragma once

#include "channel/channel.h"

enum nic_family {
    NIC_ETHERNET,
    NIC_CASSINI,
    NIC_INFINIBAND,
    NIC_ROCE, /* an RDMA port on Ethernet; its counters leave out what the kernel sends */
    NIC_FAMILIES,
};

extern const char *const nic_family_names[NIC_FAMILIES];

/* Ethernet, if the name is none of them. */
enum nic_family nic_family_find(const char *name);

struct nic_link {
    enum nic_family family;
    uint64_t bits_per_s; /* each way; 0 if unknown */
    bool down;
    unsigned clock_mhz; /* of a Cassini's cycle counters; 0 if unknown */
};

/* As strcmp: Ethernet comes last, and cxi2 before cxi10. */
int nic_order(const struct nic_link *a, const char *a_name, const struct nic_link *b,
              const char *b_name);

/* For qsort and bsearch, of structures that begin with a counter's name. */
int nic_compare_names(const void *a, const void *b);

#define CASSINI_1_MHZ 1000
#define CASSINI_2_MHZ 1100
#define CASSINI_2_COUNTER "hni_pcs_corrected_cw_bin_0" /* one that Cassini 1 lacks */

#define NIC_METRICS (METRIC_LAST_OF_NIC + 1 - METRIC_TX_BYTES)
#define NIC_NAME_SIZE 64 /* of a counter */
#define NIC_MOST_TERMS 8

/* A metric is the sum of those of these counters that the NIC has, times the scale. */
struct nic_recipe {
    char terms[NIC_MOST_TERMS][NIC_NAME_SIZE];
    size_t term_count;
    uint64_t scale_num, scale_den;
};

void nic_recipe_for(const struct nic_link *link, enum metric metric, struct nic_recipe *recipe);

/* Whether it tells a level or a setting, so that a difference means nothing. */
bool nic_counter_is_gauge(enum nic_family family, const char *name);

/* The value at which the counter sticks instead of wrapping; UINT64_MAX if it has none. */
uint64_t nic_counter_ceiling(enum nic_family family, const char *name);

/* How much a counter grew in about span_s. False if it fell, and no wrap explains that. */
bool nic_counter_growth(enum nic_family family, uint64_t before, uint64_t after, double span_s,
                        uint64_t *growth);

/* Reads Cassini's "VALUE@SECONDS.NANOSECONDS", and moves the cursor past it. */
bool nic_scan_stamped(const char **cursor, uint64_t *value, int64_t *unix_ns);
