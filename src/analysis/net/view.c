#include "analysis/net/view.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A ratio of fewer packets says little, and should not stand for the whole job. */
#define FEWEST_FOR_WORST 1000

const struct net_measure_info net_measures[NET_MEASURES] = {
    [NET_TX_BYTES] = {"tx_bytes", "Sent", NET_BYTES, NET_SUM, METRIC_TX_BYTES},
    [NET_RX_BYTES] = {"rx_bytes", "Received", NET_BYTES, NET_SUM, METRIC_RX_BYTES},
    [NET_TX_RATE] = {"tx_bytes_per_s", "Rate of sending", NET_BYTES_PER_S, NET_PER_SECOND,
                     METRIC_TX_BYTES},
    [NET_RX_RATE] = {"rx_bytes_per_s", "Rate of receiving", NET_BYTES_PER_S, NET_PER_SECOND,
                     METRIC_RX_BYTES},
    [NET_LINK_SHARE] = {"link_share_pct", "Share of the link", NET_PERCENT, NET_WORST},
    [NET_TX_PACKETS] = {"tx_packets", "Packets sent", NET_COUNT, NET_SUM, METRIC_TX_PACKETS},
    [NET_RX_PACKETS] = {"rx_packets", "Packets received", NET_COUNT, NET_SUM, METRIC_RX_PACKETS},
    [NET_TX_PACKET_SIZE] = {"tx_packet_bytes", "Mean packet sent", NET_BYTES, NET_MEAN,
                            METRIC_TX_BYTES, METRIC_TX_PACKETS},
    [NET_RX_PACKET_SIZE] = {"rx_packet_bytes", "Mean packet received", NET_BYTES, NET_MEAN,
                            METRIC_RX_BYTES, METRIC_RX_PACKETS},
    [NET_TX_PAUSED] = {"tx_paused_pct", "Sending paused", NET_PERCENT, NET_WORST},
    [NET_RX_PAUSED] = {"rx_paused_pct", "Receiving paused", NET_PERCENT, NET_WORST},
    [NET_TX_WAIT] = {"tx_wait_per_packet", "Ticks waited per packet", NET_RATIO, NET_WORST,
                     METRIC_TX_WAIT, METRIC_TX_PACKETS},
    [NET_WRITES_BLOCKED] = {"blocked_cycles_per_write", "Cycles blocked per write", NET_RATIO,
                            NET_WORST, METRIC_HOST_WRITES_BLOCKED, METRIC_HOST_WRITES},
    [NET_READS_BLOCKED] = {"blocked_cycles_per_read", "Cycles blocked per read", NET_RATIO,
                           NET_WORST, METRIC_HOST_READS_BLOCKED, METRIC_HOST_READS},
    [NET_UNEXPECTED] = {"unexpected_pct", "Unexpected messages", NET_PERCENT, NET_MEAN,
                        METRIC_UNEXPECTED_MESSAGES, METRIC_EXPECTED_MESSAGES},
    [NET_RETRIES] = {"retries", "Retries", NET_COUNT, NET_SUM, METRIC_RETRIES},
    [NET_REFUSALS] = {"refusals", "Refusals", NET_COUNT, NET_SUM, METRIC_REFUSALS},
    [NET_TIMEOUTS] = {"timeouts", "Time-outs", NET_COUNT, NET_SUM, METRIC_TIMEOUTS},
    [NET_DROPS] = {"drops", "Drops", NET_COUNT, NET_SUM, METRIC_DROPS},
    [NET_LINK_ERRORS] = {"link_errors", "Link errors", NET_COUNT, NET_SUM, METRIC_LINK_ERRORS},
    [NET_LINK_DOWNS] = {"link_downs", "Link interruptions", NET_COUNT, NET_SUM, METRIC_LINK_DOWNS},
    [NET_LINK_REPLAYS] = {"link_replays", "Link replays", NET_COUNT, NET_SUM, METRIC_LINK_REPLAYS},
    [NET_CORRECTED] = {"corrected_codewords_pct", "Codewords corrected", NET_PERCENT, NET_WORST,
                       METRIC_CORRECTED_CODEWORDS, METRIC_GOOD_CODEWORDS},
    [NET_IMBALANCE] = {"imbalance", "Busiest NIC / mean", NET_RATIO, NET_WORST},
};

double nic_bits_per_s(const struct nic_result *nic)
{
    if (nic->link.bits_per_s)
        return (double)nic->link.bits_per_s;
    if (nic->link.family != NIC_CASSINI || nic->link.down)
        return NAN;
    return nic->link.clock_mhz == CASSINI_2_MHZ ? 400e9 : 200e9;
}

static double per_second(const struct nic_result *nic, enum metric metric)
{
    return nic->seconds > 0 ? nic_amount(nic, metric) / nic->seconds : NAN;
}

double nic_paused(const struct nic_result *nic, enum direction direction, int traffic_class)
{
    enum metric first = direction == SENT ? METRIC_TX_PAUSED : METRIC_RX_PAUSED;
    return figure_clamp(per_second(nic, first + traffic_class) / 1e7, 0, 100);
}

/* What a ratio is taken over. A share's own part belongs to it. */
static double weight_of(const struct nic_result *nic, const struct net_measure_info *info)
{
    return nic_amount(nic, info->per) +
           (info->unit == NET_PERCENT ? nic_amount(nic, info->metric) : 0);
}

double nic_measure(const struct nic_result *nic, enum net_measure measure)
{
    const struct net_measure_info *info = &net_measures[measure];
    double value = NAN;
    if (info->per) {
        double weight = weight_of(nic, info), scale = info->unit == NET_PERCENT ? 100 : 1;
        value = weight > 0 ? scale * nic_amount(nic, info->metric) / weight : NAN;
    } else if (info->metric) {
        value = info->combined == NET_SUM ? nic_amount(nic, info->metric)
                                          : per_second(nic, info->metric);
    } else if (measure == NET_LINK_SHARE) {
        value = per_second(nic, METRIC_TX_BYTES);
        figure_raise(&value, per_second(nic, METRIC_RX_BYTES));
        value *= 8 * 100 / nic_bits_per_s(nic);
    } else if (measure != NET_IMBALANCE) {
        for (int i = 0; i < TRAFFIC_CLASSES; i++)
            figure_raise(&value, nic_paused(nic, measure == NET_TX_PAUSED ? SENT : RECEIVED, i));
    }
    return value;
}

static void combine(struct net_view *view, enum net_measure measure)
{
    const struct net_measure_info *info = &net_measures[measure];
    double sum = NAN, highest = NAN;
    bool highest_is_sound = false;
    struct mean mean = {0};
    for (const struct net_member *member = view->members; member < view->members + view->count;
         member++) {
        const struct nic_result *nic = member->nic;
        double value = nic_measure(nic, measure);
        if (info->combined <= NET_PER_SECOND) {
            figure_add(&sum, nic_amount(nic, info->metric));
            view->at_least[measure] |=
                nic_is_partial(nic, info->metric) ||
                (info->metric <= METRIC_RX_PACKETS && isnan(nic_amount(nic, info->metric)));
        }
        if (isnan(value))
            continue;
        double weight = info->per ? weight_of(nic, info) : INFINITY;
        bool sound = weight >= FEWEST_FOR_WORST;
        if (info->combined == NET_MEAN)
            mean_add(&mean, value, weight);
        if (sound > highest_is_sound || (sound == highest_is_sound && !(value <= highest))) {
            highest = value;
            highest_is_sound = sound;
            view->highest[measure] = member;
        }
    }
    view->values[measure] = info->combined == NET_SUM     ? sum
                            : info->combined == NET_MEAN  ? mean_value(mean)
                            : info->combined == NET_WORST ? highest
                            : view->seconds > 0           ? sum / view->seconds
                                                          : NAN;
}

static double traffic_of(const struct nic_result *nic)
{
    return nic_amount(nic, METRIC_TX_BYTES) + nic_amount(nic, METRIC_RX_BYTES);
}

/* Among the working NICs of the busiest one's kind. Ethernet ports serve different ends. */
static void find_imbalance(struct net_view *view)
{
    const struct net_member *end = view->members + view->count, *busiest = NULL;
    for (const struct net_member *member = view->members; member < end; member++) {
        if (member->nic->link.family != NIC_ETHERNET &&
            traffic_of(member->nic) > (busiest ? traffic_of(busiest->nic) : 0))
            busiest = member;
    }
    struct mean mean = {0};
    for (const struct net_member *member = view->members; busiest && member < end; member++) {
        const struct nic_result *nic = member->nic;
        if (nic->link.family == busiest->nic->link.family && (!nic->link.down || member == busiest))
            mean_add(&mean, traffic_of(nic), 1);
    }
    if (busiest && mean.weight > 1) {
        view->values[NET_IMBALANCE] = traffic_of(busiest->nic) / mean_value(mean);
        view->highest[NET_IMBALANCE] = busiest;
    }
}

static int add_host(struct net_view *view, const struct host_result *host, bool named, bool rounds)
{
    char round[14] = "";
    if (rounds)
        snprintf(round, sizeof round, " #%u", host->round + 1);
    view->all_counters |= host->network->all_counters;
    for (size_t i = 0; i < host->network->count; i++) {
        struct net_member *member = ARRAY_ADD(view->members, view->count);
        if (!member)
            return -ENOMEM;
        member->nic = &host->network->nics[i];
        view->has_counters |= member->nic->has_counters;
        snprintf(member->label, sizeof member->label, "%.64s%s%s%s", named ? host->info.name : "",
                 named ? "/" : "", member->nic->name, round);
        TEXT_COPY(member->label, member->label);
    }
    return 0;
}

int net_view_make(const struct host_result *hosts, size_t count, double seconds,
                  struct net_view *view)
{
    *view = (struct net_view){.seconds = seconds};
    bool rounds = count && hosts[0].round != hosts[count - 1].round, named = false;
    for (size_t i = 1; i < count; i++)
        named |= strcmp(hosts[i].info.name, hosts[0].info.name) != 0;
    for (size_t i = 0; i < count; i++) {
        if (hosts[i].network && add_host(view, &hosts[i], named, rounds) < 0)
            return -ENOMEM;
    }
    for (int measure = 0; measure < NET_MEASURES; measure++)
        combine(view, measure);
    find_imbalance(view);
    return 0;
}

void net_view_clear(struct net_view *view)
{
    free(view->members);
    *view = (struct net_view){0};
}

double net_view_amount(const struct net_view *view, enum metric metric)
{
    double sum = NAN;
    for (size_t i = 0; i < view->count; i++)
        figure_add(&sum, nic_amount(view->members[i].nic, metric));
    return sum;
}
