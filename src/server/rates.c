#include "server/rates.h"

#include <stdlib.h>

#include "analysis/footprint.h"
#include "server/options.h"
#include "server/store/factors.h"

/* Each is for one measured joule. */
struct rate_day {
    int64_t day_s;
    double pue[DAY_QUARTERS], cost[DAY_QUARTERS];
    struct {
        double grams[DAY_QUARTERS], known[DAY_QUARTERS];
    } carbon[];
};

/* `history` may be NULL. `known` says, as 1 or 0, where the fixed value was not needed. */
static void load_factor(struct store *store, const char *history, int64_t day_s, double fixed,
                        double *values, double *known)
{
    if (history)
        store_get_factors(store, history, day_s, values);
    for (size_t i = 0; i < DAY_QUARTERS; i++) {
        bool has_own = history && !isnan(values[i]);
        values[i] = has_own ? values[i] : fixed;
        if (known)
            known[i] = has_own || !history;
    }
}

static void load_day(const struct rates *rates, struct rate_day *day)
{
    const struct config *config = rates->site->config;
    load_factor(rates->store, server_text(config, SERVER_PUE_FILE) ? PUE_HISTORY : NULL, day->day_s,
                server_number(config, SERVER_PUE), day->pue, NULL);
    load_factor(rates->store, server_text(config, SERVER_PRICE_FILE) ? PRICE_HISTORY : NULL,
                day->day_s, server_number(config, SERVER_PRICE), day->cost, NULL);
    for (size_t i = 0; i < DAY_QUARTERS; i++)
        day->cost[i] *= day->pue[i] / JOULES_PER_KWH;
    for (size_t k = 0; k < rates->provider_count; k++) {
        const struct provider *provider = rates->providers[k];
        bool has_history = isnan(provider->g_per_kwh);
        load_factor(rates->store, has_history ? provider->name : NULL, day->day_s,
                    (has_history ? site_fallback_provider(rates->site) : provider)->g_per_kwh,
                    day->carbon[k].grams, day->carbon[k].known);
        for (size_t i = 0; i < DAY_QUARTERS; i++)
            day->carbon[k].grams[i] *= day->pue[i] / JOULES_PER_KWH;
    }
}

static const struct rate_day *find_day(struct rates *rates, int64_t day_s)
{
    struct rate_day **slot = &rates->days[day_s / DAY_S % RATES_CACHED_DAYS];
    if (*slot && (*slot)->day_s == day_s)
        return *slot;
    if (!*slot)
        *slot = malloc(sizeof **slot + rates->provider_count * sizeof *(*slot)->carbon);
    rates->failed |= !*slot;
    if (*slot) {
        (*slot)->day_s = day_s;
        load_day(rates, *slot);
    }
    return *slot;
}

void rates_apply(struct rates *rates, const struct profile *profile, struct impact *sum)
{
    const struct rate_day *day = find_day(rates, floor_to(profile->start_s, DAY_S));
    size_t first = (size_t)(profile->start_s % DAY_S / QUARTER_S);
    for (size_t k = 0; day && k < rates->provider_count; k++) {
        const double *grams = day->carbon[k].grams + first, *known = day->carbon[k].known + first;
        double energy_j = 0, facility_j = 0, cost = 0, host_g = 0, gpu_g = 0, known_j = 0;
        for (size_t i = 0; i < profile->count; i++) {
            double joules = profile->host_j[i] + profile->gpu_j[i];
            energy_j += joules;
            facility_j += joules * day->pue[first + i];
            cost += joules * day->cost[first + i];
            host_g += profile->host_j[i] * grams[i];
            gpu_g += profile->gpu_j[i] * grams[i];
            known_j += joules * known[i];
        }
        sum->carbon[k].host_g += host_g;
        sum->carbon[k].gpu_g += gpu_g;
        sum->carbon[k].known_j += known_j;
        if (k == 0) {
            sum->energy_j += energy_j;
            sum->facility_j += facility_j;
            sum->cost += cost;
        }
    }
}

void impact_add(struct impact *sum, const struct impact *term)
{
    sum->energy_j += term->energy_j;
    sum->facility_j += term->facility_j;
    sum->cost += term->cost;
    for (size_t k = 0; k < SITE_MOST_PROVIDERS; k++) {
        sum->carbon[k].host_g += term->carbon[k].host_g;
        sum->carbon[k].gpu_g += term->carbon[k].gpu_g;
        sum->carbon[k].known_j += term->carbon[k].known_j;
    }
}

void rates_clear(struct rates *rates)
{
    for (size_t i = 0; i < RATES_CACHED_DAYS; i++) {
        free(rates->days[i]);
        rates->days[i] = NULL;
    }
}
