#include "analysis/inventory.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/advice/observe.h"
#include "analysis/regions/calls.h"
#include "analysis/stacks/weigh.h"

const struct tally *inventory_find(const struct inventory *inventory, enum device_kind kind,
                                   enum metric metric)
{
    EACH_UNIT (unit, inventory) {
        if (unit->device.kind == kind && unit->tallies[metric])
            return unit->tallies[metric];
    }
    return NULL;
}

struct energy unit_share(const struct unit *unit)
{
    unsigned __int128 product = (unsigned __int128)unit->energy.uj * unit->device.share_num;
    return (struct energy){(uint64_t)(product / unit->device.share_den), unit->energy.basis};
}

bool inventory_gpu_covers_cpu(const struct inventory *inventory)
{
    EACH_UNIT (unit, inventory) {
        if (unit->counted && unit->meter && unit->device.includes_cpu)
            return true;
    }
    return false;
}

int inventory_describe(struct inventory *inventory, struct calls *calls, struct host_result *result)
{
    gpus_unite(inventory);
    meters_choose(inventory, result);
    struct load *load =
        gpus_describe(inventory, result) < 0 ? NULL : load_create(inventory, result);
    if (!load)
        return -ENOMEM;
    model_apply(inventory, load, result);
    meters_total(inventory, result);
    share_apply(inventory, load, result);
    int rc = footprint_describe(inventory, load, result);
    if (rc == 0)
        rc = nics_describe(inventory, result);
    if (rc == 0)
        rc = profiling_describe(inventory, result);
    if (rc == 0)
        rc = calls_measure(calls, inventory, load, result);
    if (rc == 0)
        rc = profile_describe(inventory, load, calls, result);
    if (rc == 0)
        rc = observe_host(inventory, load, result);
    if (rc == 0 && inventory->options->has_stacks)
        rc = weigher_track(inventory, load, result);
    free(load);
    return rc < 0 ? rc : details_describe(inventory, result);
}
