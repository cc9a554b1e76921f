#include "channel/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

struct snapshot_nic *snapshot_nic(struct snapshot *snapshot, const char *name,
                                  enum nic_family family)
{
    for (size_t i = snapshot->count; i-- > 0;) {
        if (strcmp(snapshot->nics[i].name, name) == 0)
            return &snapshot->nics[i];
    }
    struct snapshot_nic *nic =
        snapshot->count < SNAPSHOT_MOST_NICS ? ARRAY_ADD(snapshot->nics, snapshot->count) : NULL;
    if (nic) {
        TEXT_COPY(nic->name, name);
        nic->link.family = family;
    }
    return nic;
}

bool snapshot_add(struct snapshot_nic *nic, const char *name, uint64_t value, int64_t unix_ns)
{
    struct snapshot_counter *counter =
        nic->count < SNAPSHOT_MOST_COUNTERS ? ARRAY_ADD(nic->counters, nic->count) : NULL;
    if (counter) {
        TEXT_COPY(counter->name, name);
        counter->value = value;
        counter->unix_ns = unix_ns;
    }
    return counter != NULL;
}

static int compare_nics(const void *left, const void *right)
{
    const struct snapshot_nic *a = left, *b = right;
    return nic_order(&a->link, a->name, &b->link, b->name);
}

const struct snapshot_counter *snapshot_find(const struct snapshot_nic *nic, const char *name)
{
    return bsearch(name, nic->counters, nic->count, sizeof *nic->counters, nic_compare_names);
}

/* The stamp of the bytes sent, which matters most to a rate; else any. */
static int64_t stamp_of(const struct snapshot_nic *nic)
{
    const struct snapshot_counter *bytes = snapshot_find(nic, "hni_sts_tx_ok_octets");
    int64_t unix_ns = bytes ? bytes->unix_ns : 0;
    for (size_t i = 0; !unix_ns && i < nic->count; i++)
        unix_ns = nic->counters[i].unix_ns;
    return unix_ns;
}

int snapshot_settle(struct snapshot *snapshot, struct error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        if (snapshot->nics[i].count)
            snapshot->nics[kept++] = snapshot->nics[i];
    }
    snapshot->count = kept;
    if (!kept)
        return error_set(err, -ENODEV, "%s has no counter of any NIC", snapshot->origin);
    qsort(snapshot->nics, kept, sizeof *snapshot->nics, compare_nics);
    for (struct snapshot_nic *nic = snapshot->nics; nic < snapshot->nics + kept; nic++) {
        qsort(nic->counters, nic->count, sizeof *nic->counters, nic_compare_names);
        for (size_t i = 1; i < nic->count; i++) {
            if (strcmp(nic->counters[i - 1].name, nic->counters[i].name) == 0)
                return error_set(err, -EINVAL, "%s has %s of %s twice", snapshot->origin,
                                 nic->counters[i].name, nic->name);
        }
        if (!nic->unix_ns)
            nic->unix_ns = stamp_of(nic);
        if (nic->link.family == NIC_CASSINI && !nic->link.clock_mhz)
            nic->link.clock_mhz =
                snapshot_find(nic, CASSINI_2_COUNTER) ? CASSINI_2_MHZ : CASSINI_1_MHZ;
    }
    return 0;
}

void snapshot_clear(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        free(snapshot->nics[i].counters);
    free(snapshot->nics);
    *snapshot = (struct snapshot){0};
}
