#include "analysis/net/nics.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/net/traffic.h"
#include "base/array.h"
#include "base/clock.h"

enum loss {
    LOSS_RESET = 1,
    LOSS_SATURATED = 2,
    LOSS_UNREAD = 4,
};

/* Bytes come in bursts, so time that was not measured cannot be filled in. */
static unsigned losses_of(const struct inventory *inventory, const struct unit *unit,
                          const struct tally *tally)
{
    enum nic_family family = unit->device.link.family;
    int64_t slack_ns = inventory->unfinished ? 2 * unit->catalog->period_ns : 0;
    /* A reading that fails loses nothing if a later one succeeds. */
    if (tally->missed &&
        tally->counter.read_ns + slack_ns < inventory->from_ns + inventory->runtime_ns)
        return family == NIC_INFINIBAND || family == NIC_ROCE ? LOSS_SATURATED : LOSS_UNREAD;
    if (tally->troubles)
        return LOSS_RESET;
    int64_t unmeasured_ns = inventory->runtime_ns - tally->measured_ns;
    return unmeasured_ns > slack_ns + 10 * NS_PER_MS + inventory->runtime_ns / 100 ? LOSS_UNREAD
                                                                                   : 0;
}

static void warn_of_losses(const char *name, unsigned losses, struct text_list *warnings)
{
    if (losses & LOSS_RESET)
        text_list_addf(warnings,
                       "Counters of %s were reset during the run, so its figures are lower bounds.",
                       name);
    if (losses & LOSS_SATURATED)
        text_list_addf(warnings,
                       "Counters of %s stuck at their limit or could no longer be read, so some of "
                       "its figures are unknown or lower bounds.",
                       name);
    if (losses & LOSS_UNREAD)
        text_list_addf(warnings,
                       "Counters of %s were not read for all of the run, so its figures are lower "
                       "bounds.",
                       name);
}

static void describe(const struct inventory *inventory, const struct unit *unit,
                     struct nic_result *nic, struct text_list *warnings)
{
    TEXT_COPY(nic->name, unit->device.name);
    nic->link = unit->device.link;
    nic->seconds = clock_seconds(inventory->runtime_ns);
    unsigned all_losses = 0;
    for (int i = 0; i < NIC_METRICS; i++) {
        const struct tally *tally = unit->tallies[METRIC_TX_BYTES + i];
        unsigned losses = tally && inventory->runtime_ns ? losses_of(inventory, unit, tally) : 0;
        nic->amounts[i] = tally_amount(tally);
        /* A saturated count of traffic may be any amount short; one of errors still tells. */
        bool is_traffic = METRIC_TX_BYTES + i <= METRIC_RX_PACKETS;
        if (losses == LOSS_SATURATED && (is_traffic || nic->amounts[i] == 0))
            nic->amounts[i] = NAN;
        else if (losses && !isnan(nic->amounts[i]))
            nic->at_least |= UINT64_C(1) << i;
        all_losses |= losses;
    }
    warn_of_losses(nic->name, all_losses, warnings);
}

static int compare_nics(const void *left, const void *right)
{
    const struct nic_result *a = left, *b = right;
    return nic_order(&a->link, a->name, &b->link, b->name);
}

int nics_describe(const struct inventory *inventory, struct host_result *result)
{
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind != DEVICE_NIC)
            continue;
        if (!result->network && !(result->network = calloc(1, sizeof *result->network)))
            return -ENOMEM;
        struct nic_result *nic = ARRAY_ADD(result->network->nics, result->network->count);
        if (!nic)
            return -ENOMEM;
        describe(inventory, unit, nic, &result->warnings);
    }
    if (!result->network)
        return 0;
    qsort(result->network->nics, result->network->count, sizeof(struct nic_result), compare_nics);
    return traffic_draw(inventory, result->network);
}

const struct counter_change *nic_counter(const struct nic_result *nic, const char *name)
{
    return nic->counter_count ? bsearch(name, nic->counters, nic->counter_count,
                                        sizeof *nic->counters, nic_compare_names)
                              : NULL;
}

void network_result_free(struct network_result *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < network->count; i++)
        free(network->nics[i].counters);
    free(network->nics);
    free(network->bytes[SENT]);
    free(network->bytes[RECEIVED]);
    free(network);
}
