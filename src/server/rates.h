/* From energy over time to facility energy, carbon and money, a quarter hour at a time. */
#pragma once

#include "server/site.h"
#include "server/store/usage.h"

/* Names in the store that no provider can have. */
#define PUE_HISTORY "@pue"
#define PRICE_HISTORY "@price"

#define RATES_CACHED_DAYS 512

/* One query's factors. Set the first four, and zero the rest. */
struct rates {
    const struct site *site;
    struct store *store;
    const struct provider *providers[SITE_MOST_PROVIDERS]; /* the chosen one first */
    size_t provider_count;
    struct rate_day *days[RATES_CACHED_DAYS];
    bool failed; /* for want of memory */
};

/* Start it zeroed. */
struct impact {
    double energy_j, facility_j, cost;
    struct {
        double host_g, gpu_g;
        double known_j; /* the energy for which the provider itself had a factor */
    } carbon[SITE_MOST_PROVIDERS];
};

static inline double impact_co2e_g(const struct impact *impact, size_t provider)
{
    return impact->carbon[provider].host_g + impact->carbon[provider].gpu_g;
}

void rates_apply(struct rates *rates, const struct profile *profile, struct impact *sum);
void impact_add(struct impact *sum, const struct impact *term);
void rates_clear(struct rates *rates);
