/* From a job's energy to the facility's, and on to carbon and money. */
#pragma once

#include "analysis/result.h"
#include "analysis/wall/model.h"

#define JOULES_PER_KWH 3.6e6
#define FACTOR_PATH_BYTES 512

/* A carbon intensity in g/kWh, or a price per kWh, that changes over time. */
struct factor_series {
    char path[FACTOR_PATH_BYTES]; /* empty if there is none */
    char column[160];             /* which of the file's values these are */
    char currency[8];             /* an ISO 4217 code, or "$"; empty if the file does not say */
    struct step_series steps;     /* a report owns those of its factors, ... */
    struct step_series outside;   /* ... and adds the times of its run that they leave out */
};

struct factors {
    double pue;
    double overhead_w; /* per node, drawn whatever the load, and seen by no meter */
    double carbon_g_per_kwh;
    char carbon_origin[128]; /* "France, Ember 2024" */
    double price_per_kwh;
    char currency[32];

    /* Where these have no value, the fixed ones above hold. */
    struct factor_series carbon_series, price_series;
    char model_path[FACTOR_PATH_BYTES]; /* empty if there is no wall model */
    struct wall_model model;            /* each host may have its own; a report has the first */
};

struct footprint {
    double facility_j, co2e_g, cost; /* NAN if the energy is unknown */
};

/* The usage comes from an analysis that had these factors. */
struct footprint footprint_of(const struct usage *usage, const struct factors *factors);

/* The part of the facility energy that usage->carbon or usage->price covers, from 0 to 1. */
double footprint_coverage(const struct usage *usage, const struct factors *factors,
                          struct weighing weighing);
