/* The factors of this quarter hour, which agents pass on to the summaries in jobs' output. */
#include "analysis/footprint.h"
#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/options.h"

void handle_rates(struct request *request, json_object *reply)
{
    const struct site *site = request->site;
    const struct provider *provider = site_provider(site, NULL);
    struct rates rates = {site, request->store, {provider}, 1};
    struct profile one_kwh = {floor_to(clock_unix_ms() / 1000, QUARTER_S), 1, {JOULES_PER_KWH}};
    struct impact impact = {0};
    rates_apply(&rates, &one_kwh, &impact);
    if (rates.failed)
        request_no_memory(request);
    double pue = impact.facility_j / JOULES_PER_KWH;
    provider = impact.carbon[0].known_j > 0 ? provider : site_fallback_provider(site);
    json_put_number(reply, "pue", pue);
    json_put_number(reply, "g_per_kwh", impact.carbon[0].host_g / pue);
    json_put_number(reply, "price", impact.cost / pue);
    json_put_text(reply, "currency", server_text(site->config, SERVER_CURRENCY));
    json_put_text(reply, "provider", provider->name);
    json_put_text(reply, "title", provider->title);
    rates_clear(&rates);
}
