#include "analysis/footprint.h"

struct footprint footprint_of(const struct usage *usage, const struct factors *factors)
{
    double facility_j =
        factors->pue * (energy_joules(usage->charged) + factors->overhead_w * usage->held_node_s);
    double kwh = facility_j / JOULES_PER_KWH;
    return (struct footprint){facility_j, kwh * factors->carbon_g_per_kwh,
                              kwh * factors->price_per_kwh};
}
