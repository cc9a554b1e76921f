/* The history of each factor, such as a provider's g CO2e per kWh, by quarter hour. */
#pragma once

#include "analysis/step_series.h"
#include "server/store/store.h"

/*
 * Each quarter hour that the steps touch gets their mean over time. It is provisional if they cover
 * only part of it, or are not `final` (a forecast, an estimate): it is then used, but still counts
 * as missing, and never replaces a final value. Steps outside 1970 to 2200 are passed over.
 */
void store_put_factors(struct store *store, const char *name, const struct step_series *series,
                       bool final);

/* Forgets the whole history, as before reading a file again. */
void store_clear_factors(struct store *store, const char *name);

/*
 * The stretches of whole quarter hours within the span that have no final value, earliest first;
 * their values are NAN. The caller clears *missing. store_first_usage_s tells how far back to look.
 */
void store_missing_factors(struct store *store, const char *name, int64_t from_s, int64_t to_s,
                           struct step_series *missing);

/* One UTC day's values, NAN where there is none. */
void store_get_factors(struct store *store, const char *name, int64_t day_s,
                       double values[DAY_QUARTERS]);

/* The start of the last quarter hour up to now_s that has a value, or STORE_UNKNOWN. */
int64_t store_latest_factor(struct store *store, const char *name, int64_t now_s, double *value);
