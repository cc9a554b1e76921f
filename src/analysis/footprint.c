#include "analysis/footprint.h"

#include "analysis/inventory.h"

int footprint_describe(const struct inventory *inventory, const struct load *load,
                       struct host_result *result)
{
    (void)inventory;
    (void)load;
    (void)result;
    return 0;
}

struct footprint footprint_of(const struct usage *usage, const struct factors *factors)
{
    double facility_j =
        factors->pue * (energy_joules(usage->charged) + factors->overhead_w * usage->held_node_s);
    double kwh = facility_j / JOULES_PER_KWH;
    return (struct footprint){facility_j, kwh * factors->carbon_g_per_kwh,
                              kwh * factors->price_per_kwh};
}
