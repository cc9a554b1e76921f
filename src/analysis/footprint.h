/* From a job's energy to the facility's, and on to carbon and money. */
#pragma once

#include "analysis/result.h"

#define JOULES_PER_KWH 3.6e6

struct factors {
    double pue;
    double overhead_w; /* per node, drawn whatever the load, and seen by no meter */
    double carbon_g_per_kwh;
    char carbon_origin[128]; /* "France, Ember 2024" */
    double price_per_kwh;
    char currency[32];
};

struct footprint {
    double facility_j, co2e_g, cost; /* NAN if the energy is unknown */
};

struct footprint footprint_of(const struct usage *usage, const struct factors *factors);
