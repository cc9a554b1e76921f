#include "analysis/net/traffic.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/chart/sketch.h"
#include "analysis/net/nics.h"
#include "analysis/regions/calls.h"
#include "base/clock.h"

enum region_traffic traffic_kind_of(enum metric metric)
{
    if (metric >= METRIC_TX_BYTES && metric <= METRIC_RX_PACKETS)
        return TRAFFIC_TX_BYTES + (metric - METRIC_TX_BYTES);
    if (metric >= METRIC_RETRIES && metric <= METRIC_LINK_DOWNS)
        return TRAFFIC_ERRORS;
    if (metric >= METRIC_TX_PAUSED && metric <= METRIC_LAST_OF_NIC)
        return metric < METRIC_RX_PAUSED ? TRAFFIC_TX_PAUSED : TRAFFIC_RX_PAUSED;
    return metric == METRIC_TX_WAIT ? TRAFFIC_TX_WAIT : REGION_TRAFFICS;
}

/* NULL unless the host's own figures believe it. */
static const struct tally *believed(const struct unit *unit, const struct network_result *network,
                                    enum metric metric)
{
    for (size_t i = 0; unit->tallies[metric] && i < network->count; i++) {
        if (strcmp(network->nics[i].name, unit->device.name) == 0)
            return isnan(nic_amount(&network->nics[i], metric)) ? NULL : unit->tallies[metric];
    }
    return NULL;
}

static int add_sums(struct traffic *traffic, enum region_traffic kind, const struct trace *trace)
{
    if (!traffic->sums[kind] && !(traffic->sums[kind] = calloc(traffic->count, sizeof(double))))
        return -ENOMEM;
    bool is_time = kind == TRAFFIC_TX_PAUSED || kind == TRAFFIC_RX_PAUSED;
    trace_sum_into(trace, is_time ? 1e-9 : 1, traffic->times_ns, traffic->count,
                   traffic->sums[kind]);
    return 0;
}

static int add_unit(struct traffic *traffic, const struct unit *unit,
                    const struct network_result *network, bool times_known)
{
    int rc = 0;
    for (enum metric metric = METRIC_TX_BYTES; rc == 0 && metric <= METRIC_LAST_OF_NIC; metric++) {
        enum region_traffic kind = traffic_kind_of(metric);
        const struct tally *tally = believed(unit, network, metric);
        if (kind == REGION_TRAFFICS || !tally || !tally->tracing)
            continue;
        traffic->known[kind] = true;
        if (tally->amount && tally->trace.count)
            rc = times_known
                     ? add_sums(traffic, kind, &tally->trace)
                     : trace_merge_times(&tally->trace, &traffic->times_ns, &traffic->count);
    }
    return rc;
}

int traffic_build(const struct inventory *inventory, const struct network_result *network,
                  struct traffic *traffic)
{
    *traffic = (struct traffic){0};
    for (int pass = 0; network && inventory->traced && pass < 2; pass++) {
        EACH_UNIT (unit, inventory) {
            if (unit->device.kind == DEVICE_NIC && add_unit(traffic, unit, network, pass) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

void traffic_clear(struct traffic *traffic)
{
    free(traffic->times_ns);
    for (int kind = 0; kind < REGION_TRAFFICS; kind++)
        free(traffic->sums[kind]);
    *traffic = (struct traffic){0};
}

/* The first interval, from `low` on, that ends after the time. */
static size_t interval_at(const struct traffic *traffic, size_t low, int64_t time_ns)
{
    for (size_t high = traffic->count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (traffic->times_ns[middle + 1] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void traffic_within(const struct traffic *traffic, const struct call *spans, size_t count,
                    double figures[REGION_TRAFFICS])
{
    for (int kind = 0; kind < REGION_TRAFFICS; kind++)
        figures[kind] = traffic->known[kind] ? 0 : NAN;
    const struct call *span = spans, *end = spans + count;
    for (size_t i = 0; traffic->count && span < end; i++) {
        if ((i = interval_at(traffic, i, span->begin_ns)) + 1 >= traffic->count)
            return;
        int64_t from_ns = traffic->times_ns[i], to_ns = traffic->times_ns[i + 1], covered_ns = 0;
        for (; span < end && span->begin_ns < to_ns; span++) {
            int64_t begin_ns = span->begin_ns > from_ns ? span->begin_ns : from_ns;
            int64_t end_ns = span->end_ns < to_ns ? span->end_ns : to_ns;
            covered_ns += end_ns > begin_ns ? end_ns - begin_ns : 0;
            if (span->end_ns > to_ns)
                break;
        }
        double part = (double)covered_ns / (double)(to_ns - from_ns);
        for (int kind = 0; kind < REGION_TRAFFICS; kind++) {
            const double *sums = traffic->sums[kind];
            figures[kind] += sums ? part * (sums[i + 1] - sums[i]) : 0;
        }
    }
}

int traffic_draw(const struct inventory *inventory, struct network_result *network)
{
    if (inventory->options->detail != DETAIL_FULL || !inventory->runtime_ns)
        return 0;
    unsigned shift = inventory->sketches->shift;
    size_t steps = (size_t)((inventory->runtime_ns - 1) >> shift) + 1;
    EACH_UNIT (unit, inventory) {
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            const struct tally *tally = believed(unit, network, METRIC_TX_BYTES + direction);
            if (!tally || !tally->trace.sketch || !steps)
                continue;
            network->step_count = steps;
            network->step_s = clock_seconds(INT64_C(1) << shift);
            float **bytes = &network->bytes[direction];
            if (!*bytes && !(*bytes = calloc(steps, sizeof **bytes)))
                return -ENOMEM;
            for (size_t i = 0; i < network->step_count; i++)
                (*bytes)[i] += (float)tally->trace.sketch->bins[i].amount;
        }
    }
    return 0;
}
