/* Forecasts of intensity. They are stored under names of their own, which accounting never reads.
 */
#pragma once

#include "server/grid/feed.h"

#define FORECAST_DAYS 14
#define FORECAST_NAME_BYTES 48

/* Of a provider's forecast among the store's factors, and of the cursor that says when it came. */
const char *forecast_name(char name[FORECAST_NAME_BYTES], const char *provider);

/* Fetches it anew if that is due. A failure is logged, and leaves the history's work alone. */
void forecast_renew(struct feed *feed, struct store *store);
