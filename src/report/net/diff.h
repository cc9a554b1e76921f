/* The report on two snapshots, and a snapshot's own file. */
#pragma once

#include <stdio.h>

#include "analysis/net/view.h"
#include "channel/snapshot.h"

struct net_report {
    const struct snapshot *before, *after;
    const struct net_view *view;
    const struct text_list *warnings;
};

void net_diff_write_text(const struct net_report *report, FILE *out);
void net_diff_write_json(const struct net_report *report, FILE *out);
void net_diff_write_csv(const struct net_report *report, FILE *out);
void net_diff_write_html(const struct net_report *report, FILE *out);

void snapshot_write_json(const struct snapshot *snapshot, FILE *out);

/* In net-prof's layout, which has room for Cassini NICs only. */
void snapshot_write_net_prof(const struct snapshot *snapshot, FILE *out);
