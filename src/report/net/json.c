/* Programs rely on these keys: add to them, and rename none. */
#include "report/net/section.h"

static void put_measure(json_object *object, enum net_measure measure, double value)
{
    const struct net_measure_info *info = &net_measures[measure];
    (info->combined == NET_SUM ? json_put_whole : json_put_number)(object, info->key, value);
}

static void put_pauses(json_object *object, const char *key, const struct nic_result *nic,
                       enum direction direction)
{
    static const char *const classes[TRAFFIC_CLASSES] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    if (nic->link.family != NIC_CASSINI) {
        json_put(object, key, NULL);
        return;
    }
    json_object *shares = json_put_object(object, key);
    for (int i = 0; i < TRAFFIC_CLASSES; i++)
        json_put_number(shares, classes[i], nic_paused(nic, direction, i));
}

static void put_counters(json_object *object, const struct nic_result *nic)
{
    static const char *const keys[] = {"counters", "gauges", "reset", "saturated"};
    json_object *kinds[CHANGE_SATURATED + 1];
    json_put_whole(object, "changed", (double)nic->changed);
    for (int kind = 0; kind <= CHANGE_SATURATED; kind++)
        kinds[kind] = json_put_object(object, keys[kind]);
    for (size_t i = 0; i < nic->counter_count; i++) {
        const struct counter_change *change = &nic->counters[i];
        if (change->kind == CHANGE_COUNTED) {
            json_put(kinds[CHANGE_COUNTED], change->name,
                     json_object_new_int64((int64_t)change->growth));
            continue;
        }
        json_object *values = json_put_object(kinds[change->kind], change->name);
        json_put(values, "before", json_object_new_int64((int64_t)change->before));
        json_put(values, "after", json_object_new_int64((int64_t)change->after));
    }
}

void net_put_nic(json_object *object, const struct nic_result *nic)
{
    json_put_text(object, "name", nic->name);
    json_put_text(object, "family", nic_family_names[nic->link.family]);
    json_put_whole(object, "link_bits_per_s",
                   nic->link.bits_per_s ? (double)nic->link.bits_per_s : NAN);
    json_put_bool(object, "link_down", nic->link.down);
    json_put_number(object, "elapsed_s", nic->seconds);
    for (int measure = 0; measure < NET_IMBALANCE; measure++)
        put_measure(object, measure, nic_measure(nic, measure));
    put_pauses(object, "tx_paused_pct_by_class", nic, SENT);
    put_pauses(object, "rx_paused_pct_by_class", nic, RECEIVED);
    json_put_bool(object, "lower_bounds", nic->at_least != 0);
    if (nic->has_counters)
        put_counters(object, nic);
}

void net_put_view(json_object *object, const struct net_view *view)
{
    bool partial = false;
    for (int measure = 0; measure < NET_MEASURES; measure++) {
        put_measure(object, measure, view->values[measure]);
        partial |= view->at_least[measure] && !isnan(view->values[measure]);
    }
    json_put_bool(object, "lower_bounds", partial);
    double packets[NIC_SIZE_BINS][DIRECTIONS];
    json_object *sizes = net_view_sizes(view, packets) ? json_object_new_array() : NULL;
    json_put(object, "packet_sizes", sizes);
    for (int bin = 0; sizes && bin < NIC_SIZE_BINS; bin++) {
        json_object *item = json_add_object(sizes);
        json_put_text(item, "bytes", net_size_labels[bin]);
        json_put_whole(item, "tx_packets", packets[bin][SENT]);
        json_put_whole(item, "rx_packets", packets[bin][RECEIVED]);
    }
    struct net_verdict verdicts[NET_MOST_VERDICTS];
    json_object *array = json_put_array(object, "verdicts");
    for (size_t i = 0, count = net_verdicts(view, verdicts); i < count; i++) {
        json_object *item = json_add_object(array);
        json_put_text(item, "topic", verdicts[i].key);
        json_put_text(item, "level", net_level_names[verdicts[i].level]);
        json_put_text(item, "text", verdicts[i].text);
    }
}
