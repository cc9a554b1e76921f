#include "report/regions.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/net/verdicts.h"
#include "base/table.h"
#include "base/units.h"
#include "report/json_build.h"
#include "report/text.h"

#define MOST_ROWS 20
#define NOTABLE_BYTES (1 << 20)

struct across_ranks {
    struct spread calls, runtime_s, energy_j;
};

static struct across_ranks across_ranks(const struct region_result *region)
{
    struct across_ranks across = {0};
    for (size_t i = 0; i < region->rank_count; i++) {
        spread_add(&across.calls, (double)region->ranks[i].calls);
        spread_add(&across.runtime_s, region->ranks[i].runtime_s);
        spread_add(&across.energy_j, region->ranks[i].energy_j);
    }
    return across;
}

static const char *const traffic_keys[REGION_TRAFFICS] = {
    "tx_bytes",   "rx_bytes",    "tx_packets",  "rx_packets",
    "net_errors", "tx_paused_s", "rx_paused_s", "tx_wait_ticks"};

static void put_region(json_object *object, const struct region_result *region)
{
    json_put_text(object, "name", region->name);
    json_put_whole(object, "calls", (double)region->calls);
    json_put_number(object, "runtime_s", region->runtime_s);
    json_put_number(object, "energy_j", energy_joules(region->energy));
    json_put_text(object, "basis", basis_names[region->energy.basis]);
    json_put_bool(object, "interpolated", region->interpolated);
    json_put_number(object, "power_w", region->power_w);
    json_put_number(object, "cpu_util_pct", region->cpu_util_pct);
    json_put_whole(object, "gpu_mem_peak_bytes", region->gpu_mem_peak_bytes);
    for (int kind = 0; kind < REGION_TRAFFICS; kind++) {
        bool is_time = kind == TRAFFIC_TX_PAUSED || kind == TRAFFIC_RX_PAUSED;
        (is_time ? json_put_number : json_put_whole)(object, traffic_keys[kind],
                                                     region->traffic[kind]);
    }

    json_object *call = json_put_object(object, "per_call");
    json_put_spread(call, "runtime_s", &region->call_s);
    json_put_spread(call, "energy_j", &region->call_j);
    struct across_ranks across = across_ranks(region);
    json_object *per_rank = json_put_object(object, "per_rank");
    json_put_spread(per_rank, "calls", &across.calls);
    json_put_spread(per_rank, "runtime_s", &across.runtime_s);
    json_put_spread(per_rank, "energy_j", &across.energy_j);

    json_object *ranks = json_put_array(object, "ranks");
    for (size_t i = 0; i < region->rank_count; i++) {
        json_object *rank = json_add_object(ranks);
        json_put_whole(rank, "rank", region->ranks[i].rank);
        json_put_whole(rank, "calls", (double)region->ranks[i].calls);
        json_put_number(rank, "runtime_s", region->ranks[i].runtime_s);
        json_put_number(rank, "energy_j", region->ranks[i].energy_j);
    }
}

bool regions_put_json(const struct report *report, json_object *root)
{
    struct region_result *regions;
    size_t count;
    if (regions_of_hosts(report->hosts, report->host_count, &regions, &count) < 0)
        return false;
    json_object *array = json_put_array(root, "regions");
    for (size_t i = 0; i < count; i++)
        put_region(json_add_object(array), &regions[i]);
    regions_free(regions, count);
    return true;
}

/* The units of the other tables stop at thousandths, and a call may take nanoseconds. */
static const char *tiny(char text[UNITS_TEXT], double value, const char *unit)
{
    snprintf(text, UNITS_TEXT, "%.*f %s", value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, value, unit);
    return text;
}

static const char *call_time(char text[UNITS_TEXT], double seconds)
{
    if (!(seconds > 0 && seconds < 0.9995e-3))
        return units_duration(text, seconds);
    return seconds < 0.9995e-6 ? tiny(text, seconds * 1e9, "ns") : tiny(text, seconds * 1e6, "us");
}

static void add_energy(struct table *table, const struct region_result *region, double joules)
{
    char text[UNITS_TEXT];
    table_add(table, "%s%s", isnan(joules) ? "" : text_mark(region->energy),
              joules > 0 && joules < 0.9995e-3 ? tiny(text, joules * 1e6, "uJ")
                                               : units_energy(text, joules));
}

static void print_totals(const struct region_result *regions, size_t count, enum markup markup,
                         FILE *out)
{
    bool has_gpu = false;
    for (size_t i = 0; i < count; i++)
        has_gpu |= !isnan(regions[i].gpu_mem_peak_bytes);
    struct table table = table_start((const char *[]){
        "Region", "Calls", "Runtime", "Energy", "Power", "CPU", has_gpu ? "GPU mem" : NULL, NULL});
    char text[UNITS_TEXT];
    for (const struct region_result *region = regions; region < regions + count; region++) {
        table_add(&table, "%s%s", region->name, region->interpolated ? " *" : "");
        table_add(&table, "%llu", (unsigned long long)region->calls);
        table_add(&table, "%s", call_time(text, region->runtime_s));
        add_energy(&table, region, energy_joules(region->energy));
        table_add(&table, "%s%s", text_mark(region->energy), units_power(text, region->power_w));
        table_add(&table, "%s", units_percent(text, region->cpu_util_pct));
        if (has_gpu)
            table_add(&table, "%s", units_bytes(text, region->gpu_mem_peak_bytes));
    }
    markup_further_table(markup, &table, out);
}

static void add_times(struct table *table, const struct spread *seconds)
{
    char text[UNITS_TEXT];
    table_add(table, "%s", call_time(text, seconds->mean));
    table_add(table, "%s", call_time(text, spread_deviation(seconds)));
    table_add(table, "%s", call_time(text, seconds->least));
    table_add(table, "%s", call_time(text, seconds->most));
}

static void print_calls(const struct region_result *regions, size_t count, enum markup markup,
                        FILE *out)
{
    struct table table = table_start(
        (const char *[]){"Per call", "Runtime", "Dev.", "Least", "Most", "Energy", "Dev.", NULL});
    for (const struct region_result *region = regions; region < regions + count; region++) {
        if (region->call_s.count < 2)
            continue;
        table_add(&table, "%s", region->name);
        add_times(&table, &region->call_s);
        add_energy(&table, region, region->call_j.count ? region->call_j.mean : NAN);
        add_energy(&table, region, spread_deviation(&region->call_j));
    }
    markup_further_table(markup, &table, out);
}

static void print_ranks(const struct region_result *regions, size_t count, enum markup markup,
                        FILE *out)
{
    struct table table = table_start(
        (const char *[]){"Per rank", "Ranks", "Calls", "Runtime", "Dev.", "Least", "Most", NULL});
    for (const struct region_result *region = regions; region < regions + count; region++) {
        if (region->rank_count < 2)
            continue;
        struct across_ranks across = across_ranks(region);
        table_add(&table, "%s", region->name);
        table_add(&table, "%zu", region->rank_count);
        if (across.calls.least == across.calls.most)
            table_add(&table, "%.0f", across.calls.most);
        else
            table_add(&table, "%.0f-%.0f", across.calls.least, across.calls.most);
        add_times(&table, &across.runtime_s);
    }
    markup_further_table(markup, &table, out);
}

/* A node's background chatter is not worth a table. */
static void print_traffic(const struct region_result *regions, size_t count, enum markup markup,
                          FILE *out)
{
    struct table table = table_start((const char *[]){
        "Nodes' network", "Sent", "Received", "Rate out", "Packets", "Errors", "Paused", NULL});
    char text[UNITS_TEXT];
    bool paused = false;
    for (const struct region_result *region = regions; region < regions + count; region++) {
        const double *traffic = region->traffic;
        if (!(traffic[TRAFFIC_TX_BYTES] >= NOTABLE_BYTES ||
              traffic[TRAFFIC_RX_BYTES] >= NOTABLE_BYTES))
            continue;
        table_add(&table, "%s%s", region->name, region->interpolated ? " *" : "");
        table_add(&table, "%s", units_bytes(text, traffic[TRAFFIC_TX_BYTES]));
        table_add(&table, "%s", units_bytes(text, traffic[TRAFFIC_RX_BYTES]));
        table_add(
            &table, "%s",
            net_quantity(text, traffic[TRAFFIC_TX_BYTES] / region->runtime_s, NET_BYTES_PER_S));
        table_add(&table, "%s",
                  net_quantity(text, traffic[TRAFFIC_TX_PACKETS] + traffic[TRAFFIC_RX_PACKETS],
                               NET_COUNT));
        table_add(&table, "%s", net_quantity(text, traffic[TRAFFIC_ERRORS], NET_COUNT));
        table_add(&table, "%s",
                  call_time(text, traffic[TRAFFIC_TX_PAUSED] + traffic[TRAFFIC_RX_PAUSED]));
        paused |= traffic[TRAFFIC_TX_PAUSED] + traffic[TRAFFIC_RX_PAUSED] > 0;
    }
    markup_further_table(markup, &table, out);
    if (paused)
        markup_note(markup, out, "Pauses are summed over NICs, traffic classes and directions.");
}

static int compare_use(const void *left, const void *right)
{
    const struct region_result *a = left, *b = right;
    if (a->energy.uj != b->energy.uj)
        return a->energy.uj > b->energy.uj ? -1 : 1;
    if (a->runtime_s != b->runtime_s)
        return a->runtime_s > b->runtime_s ? -1 : 1;
    return strverscmp(a->name, b->name);
}

void regions_print(const struct report *report, enum markup markup, FILE *out)
{
    struct region_result *regions;
    size_t count;
    if (regions_of_hosts(report->hosts, report->host_count, &regions, &count) < 0)
        fputs("\nThe regions are left out, for want of memory.\n", out);
    if (!count)
        return;
    qsort(regions, count, sizeof *regions, compare_use);
    size_t shown = count < MOST_ROWS ? count : MOST_ROWS;
    print_totals(regions, shown, markup, out);
    if (shown < count)
        markup_note(markup, out, "And %zu more that used less; --format json lists them all.",
                    count - shown);
    bool interpolated = false;
    for (size_t i = 0; i < shown; i++)
        interpolated |= regions[i].interpolated;
    if (interpolated)
        markup_note(markup, out,
                    "* Calls are shorter than the sampling period, so all but their number "
                    "and time is interpolated.");
    print_calls(regions, shown, markup, out);
    print_ranks(regions, shown, markup, out);
    print_traffic(regions, shown, markup, out);
    regions_free(regions, count);
}
