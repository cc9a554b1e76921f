/* What is said of a view of NICs, whether it comes from a run or from two snapshots. */
#pragma once

#include "analysis/net/verdicts.h"
#include "report/json_build.h"
#include "report/markup.h"

#define NET_MOST_SHOWN 16
#define NET_COLUMN_LETTERS 8

/* The NICs that tables and charts have room for: all in their order, or else the busiest. */
struct net_shown {
    const struct net_member *members[NET_MOST_SHOWN];
    size_t count;
};

/* In bytes. With their hosts, names can be too long for a column each. */
size_t net_longest_label(const struct net_view *view);

struct net_shown net_choose_shown(const struct net_view *view);

void net_write_verdicts(const struct net_view *view, enum markup markup, FILE *out);

/* HPE's groups, the largest movers and, if wanted, every counter that changed. */
void net_write_counters(const struct net_view *view, enum markup markup, FILE *out);

void net_draw_nics(const struct net_view *view, FILE *out);
void net_draw_sizes(const struct net_view *view, FILE *out);
void net_draw_movers(const struct net_view *view, const struct net_row *movers, size_t count,
                     FILE *out);

/* All that follows the verdicts: NICs, pauses, packet sizes and counters. */
void net_write_details(const struct net_view *view, enum markup markup, FILE *out);

/* The NIC outlives the object. */
void net_put_nic(json_object *object, const struct nic_result *nic);
void net_put_view(json_object *object, const struct net_view *view);
