#include "report/net/sides.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/net/glossary.h"
#include "analysis/net/verdicts.h"
#include "base/array.h"
#include "channel/snapshot.h"
#include "report/comparison.h"

#define MOST_COUNTERS 12

static struct net_total *find(const struct net_side *side, const char *name)
{
    return side->counter_count ? bsearch(name, side->counters, side->counter_count,
                                         sizeof *side->counters, nic_compare_names)
                               : NULL;
}

int net_side_add_counter(struct net_side *side, const char *name, double growth)
{
    if (strlen(name) >= NIC_NAME_SIZE || net_counter_is_background(name))
        return 0;
    struct net_total *total = find(side, name);
    if (!total && side->counter_count == SNAPSHOT_MOST_COUNTERS)
        return 0;
    if (!total) {
        if (!(total = ARRAY_ADD(side->counters, side->counter_count)))
            return -ENOMEM;
        for (; total > side->counters && strcmp(total[-1].name, name) > 0; total--)
            total[0] = total[-1];
        *total = (struct net_total){0};
        TEXT_COPY(total->name, name);
    }
    total->growth += growth;
    return 0;
}

static int add_counters(struct net_side *side, const struct nic_result *nic)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < nic->counter_count; i++) {
        const struct counter_change *change = &nic->counters[i];
        if (change->kind != CHANGE_GAUGE)
            rc = net_side_add_counter(
                side, change->name, change->kind == CHANGE_COUNTED ? (double)change->growth : NAN);
    }
    return rc;
}

int net_side_add_round(struct net_side *side, const struct host_result *hosts, size_t count,
                       double seconds)
{
    struct net_view view;
    int rc = net_view_make(hosts, count, seconds, &view);
    for (int measure = 0; rc == 0 && measure < NET_MEASURES; measure++)
        spread_add(&side->measures[measure], view.values[measure]);
    for (size_t i = 0; rc == 0 && i < view.count; i++)
        rc = add_counters(side, view.members[i].nic);
    side->rounds_with_counters += view.has_counters;
    net_view_clear(&view);
    return rc;
}

void net_side_clear(struct net_side *side)
{
    free(side->counters);
    *side = (struct net_side){0};
}

struct contrast {
    const char *name;
    double growths[2], score;
};

/* Counters have different units, so they are ranked by their ratio. Adding 10 tames small ones. */
static struct contrast contrast_of(const struct net_side sides[2], const char *name)
{
    struct contrast contrast = {name};
    for (int i = 0; i < 2; i++) {
        const struct net_total *total = find(&sides[i], name);
        contrast.growths[i] = total                ? total->growth / sides[i].rounds_with_counters
                              : sides[i].lists_all ? NAN
                                                   : 0;
    }
    double ratio = (contrast.growths[1] + 10) / (contrast.growths[0] + 10);
    contrast.score = ratio < 1 ? 1 / ratio : ratio;
    return contrast;
}

static size_t find_contrasts(const struct net_side sides[2],
                             struct contrast best[MOST_COUNTERS + 1])
{
    size_t count = 0;
    for (int side = 0; side < 2 && sides[0].rounds_with_counters && sides[1].rounds_with_counters;
         side++) {
        for (size_t i = 0; i < sides[side].counter_count; i++) {
            struct contrast contrast = contrast_of(sides, sides[side].counters[i].name);
            if (!(contrast.score > 1) || (side && find(&sides[0], contrast.name)))
                continue;
            size_t place = count;
            for (; place && best[place - 1].score < contrast.score; place--)
                best[place] = best[place - 1];
            best[place] = contrast;
            count += count < MOST_COUNTERS;
        }
    }
    return count;
}

static bool has_nics(const struct net_side sides[2])
{
    bool any = false;
    for (int measure = 0; measure < NET_MEASURES; measure++)
        any |= sides[0].measures[measure].count || sides[1].measures[measure].count;
    return any;
}

static void print_contrasts(const struct net_side sides[2], FILE *out)
{
    struct contrast best[MOST_COUNTERS + 1];
    size_t count = find_contrasts(sides, best);
    if (!count)
        return;
    struct table table = table_start(
        (const char *[]){"Counters that differ most, by ratio", "Before", "After", NULL});
    for (size_t i = 0; i < count; i++) {
        table_add(&table, "%s", best[i].name);
        table_add(&table, "%.0f", best[i].growths[0]);
        table_add(&table, "%.0f", best[i].growths[1]);
    }
    fputc('\n', out);
    table_print(&table, out);
}

void net_sides_write_text(const struct net_side sides[2], FILE *out)
{
    if (!has_nics(sides))
        return;
    /* Snapshots have no rounds, and so no noise to judge by. */
    struct table table = change_table("Network, of whole nodes", !sides[0].lists_all);
    char text[UNITS_TEXT];
    for (int measure = 0; measure < NET_MEASURES; measure++) {
        const struct net_measure_info *info = &net_measures[measure];
        struct change change =
            change_between(sides[0].measures[measure], sides[1].measures[measure]);
        if (measure > NET_RX_BYTES && change.before.mean == 0 && change.after.mean == 0)
            continue;
        table_add(&table, "%s", info->label);
        table_add(&table, "%s", net_quantity(text, mean_or_unknown(&change.before), info->unit));
        table_add(&table, "%s", net_quantity(text, mean_or_unknown(&change.after), info->unit));
        change_add_cells(&table, &change);
    }
    fputc('\n', out);
    table_print(&table, out);
    print_contrasts(sides, out);
}

void net_sides_put_json(const struct net_side sides[2], json_object *root)
{
    if (!has_nics(sides)) {
        json_put(root, "network", NULL);
        return;
    }
    json_object *object = json_put_object(root, "network");
    for (int measure = 0; measure < NET_MEASURES; measure++) {
        struct change change =
            change_between(sides[0].measures[measure], sides[1].measures[measure]);
        change_put_json(object, net_measures[measure].key, &change);
    }
    struct contrast best[MOST_COUNTERS + 1];
    json_object *array = json_put_array(object, "counters");
    for (size_t i = 0, count = find_contrasts(sides, best); i < count; i++) {
        json_object *item = json_add_object(array);
        json_put_text(item, "name", best[i].name);
        json_put_number(item, "before", best[i].growths[0]);
        json_put_number(item, "after", best[i].growths[1]);
    }
}
