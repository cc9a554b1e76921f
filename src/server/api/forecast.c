/* A provider's intensities for the days to come. */
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/grid/file.h"
#include "server/grid/forecast.h"
#include "server/store/factors.h"

struct forecast {
    int64_t start_s, fetched_s;
    size_t first, end; /* from the present quarter hour, to the last that has a value */
    double values[FORECAST_DAYS * DAY_QUARTERS];
};

/* Whether it reaches beyond the present quarter hour. The site's file is its own forecast. */
static bool read_forecast(struct store *store, const struct provider *provider,
                          struct forecast *forecast)
{
    char name[FORECAST_NAME_BYTES];
    bool is_file = strcmp(provider->name, GRID_FILE_NAME) == 0;
    if (!isnan(provider->g_per_kwh))
        return false;
    forecast_name(name, provider->name);
    forecast->fetched_s = store_get_number(store, name, STORE_UNKNOWN);
    int64_t today_s = floor_to(forecast->start_s, DAY_S);
    for (int64_t day = 0; day < FORECAST_DAYS; day++)
        store_get_factors(store, is_file ? provider->name : name, today_s + day * DAY_S,
                          forecast->values + day * DAY_QUARTERS);
    forecast->first = (size_t)((forecast->start_s - today_s) / QUARTER_S);
    forecast->end = ARRAY_LENGTH(forecast->values);
    while (forecast->end && isnan(forecast->values[forecast->end - 1]))
        forecast->end--;
    return forecast->end > forecast->first + 1;
}

/* Unless one was named, any that has a forecast will do. NULL, with the reason, if none does. */
static const struct provider *choose(struct request *request, struct forecast *forecast,
                                     struct error *reason)
{
    const struct site *site = request->site;
    const struct provider *chosen = request->rates->providers[0];
    if (read_forecast(request->store, chosen, forecast))
        return chosen;
    for (const struct provider *other = site->providers;
         other < site->providers + site->provider_count; other++) {
        if (!read_forecast(request->store, other, forecast))
            continue;
        if (!request_text(request, "provider"))
            return other;
        error_format(reason, "%s has no forecast, but the provider %s has one", chosen->name,
                     other->name);
        return NULL;
    }
    error_format(reason, "no provider on this server has a forecast; emaps, uk, watttime and a "
                         "carbon file can give one");
    return NULL;
}

void handle_forecast(struct request *request, json_object *reply)
{
    struct forecast forecast = {.start_s = floor_to(clock_unix_ms() / 1000, QUARTER_S)};
    struct error reason = {""};
    if (!request_rates(request, false))
        return;
    const struct provider *provider = choose(request, &forecast, &reason);
    json_put_text(reply, "provider", provider ? provider->name : NULL);
    json_put_text(reply, "provider_title", provider ? provider->title : NULL);
    json_put_text(reply, "reason", reason.text);
    shape_time(reply, "fetched", provider ? forecast.fetched_s * 1000 : STORE_UNKNOWN);
    shape_count(reply, "start_s", forecast.start_s);
    shape_count(reply, "step_s", QUARTER_S);
    json_object *values = json_put_array(reply, "g_per_kwh");
    for (size_t i = forecast.first; provider && i < forecast.end; i++)
        json_object_array_add(
            values, isnan(forecast.values[i]) ? NULL : json_object_new_double(forecast.values[i]));
}
