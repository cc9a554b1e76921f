/* The traffic of this network namespace's interfaces, from /proc/net/dev. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/net/interfaces.h"
#include "source/proc_file.h"

#define CHANNELS 6

static const enum metric metrics[CHANNELS] = {METRIC_TX_BYTES,   METRIC_RX_BYTES,
                                              METRIC_TX_PACKETS, METRIC_RX_PACKETS,
                                              METRIC_DROPS,      METRIC_LINK_ERRORS};

struct ethernet {
    struct proc_file file;
    size_t count; /* fixed at the start */
    struct interface interfaces[MOST_INTERFACES];
};

ON_TICK static void ethernet_read(void *state, struct reading *out)
{
    struct ethernet *ethernet = state;
    struct interface now;
    const uint64_t *columns = now.columns;
    for (const char *text = proc_file_read(&ethernet->file); interface_scan(&text, &now);) {
        size_t i = 0;
        while (i < ethernet->count && strcmp(now.name, ethernet->interfaces[i].name) != 0)
            i++;
        if (i == ethernet->count)
            continue;
        const uint64_t values[CHANNELS] = {
            columns[COLUMN_TX_BYTES],
            columns[COLUMN_RX_BYTES],
            columns[COLUMN_TX_PACKETS],
            columns[COLUMN_RX_PACKETS],
            columns[COLUMN_TX_DROPPED] + columns[COLUMN_RX_DROPPED],
            columns[COLUMN_TX_ERRORS] + columns[COLUMN_RX_ERRORS],
        };
        for (size_t k = 0; k < CHANNELS; k++)
            out[i * CHANNELS + k] = (struct reading){values[k], true};
    }
}

static void ethernet_close(void *state)
{
    struct ethernet *ethernet = state;
    proc_file_close(&ethernet->file);
    free(ethernet);
}

static int ethernet_open(const struct source_context *context, struct catalog *catalog,
                         void **state, struct error *err)
{
    struct ethernet *ethernet = malloc(sizeof *ethernet);
    if (!ethernet)
        return error_no_memory(err);
    int rc = proc_file_open(&ethernet->file, &context->root, "net/dev", err);
    ethernet->count = rc < 0 ? 0
                             : interfaces_choose(context, proc_file_read(&ethernet->file),
                                                 ethernet->interfaces, &catalog->warnings);
    if (!ethernet->count) {
        ethernet_close(ethernet);
        return rc < 0 ? rc : error_set(err, -ENODEV, "no interface has traffic of its own");
    }
    for (size_t i = 0; i < ethernet->count; i++) {
        const struct interface *interface = &ethernet->interfaces[i];
        catalog_add_device(catalog, DEVICE_NIC, interface->name)->link = interface->link;
        for (size_t k = 0; k < CHANNELS; k++)
            catalog_add_channel(catalog, metrics[k], 1);
    }
    *state = ethernet;
    return 0;
}

const struct source_ops source_ethernet = {
    .name = "ethernet",
    .summary = "network interfaces that no other source counts",
    .min_period_ns = 20 * NS_PER_MS,
    .open = ethernet_open,
    .read = ethernet_read,
    .close = ethernet_close,
};
