/* What the server tells of itself and of the caller. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/wire.h"
#include "server/options.h"
#include "server/store/factors.h"
#include "server/store/members.h"

void handle_health(struct request *request, json_object *reply)
{
    json_put_text(reply, "status", "ok");
    json_put_bool(reply, "storing", !request->counters->cannot_write);
}

/* The page goes there, so it must not be a script. */
static const char *sign_out_url(const struct request *request)
{
    const char *url =
        request->caller.means == BY_PROXY ? request_header(request, "X-Sign-Out-Url") : NULL;
    return url && (url[0] == '/' || text_after(url, "https://") || text_after(url, "http://"))
               ? url
               : NULL;
}

void handle_me(struct request *request, json_object *reply)
{
    static const char *const means[] = {
        [BY_TOKEN] = "token", [BY_MUNGE] = "munge", [BY_PROXY] = "proxy", [BY_SESSION] = "session"};
    struct member *members;
    size_t count = store_find_members(request->store, request->caller.name, &members);
    json_put_text(reply, "user", request->caller.name);
    json_put_text(reply, "role", role_name(request->caller.role));
    json_put_text(reply, "signed_in_by", means[request->caller.means]);
    json_put_text(reply, "sign_out_url", sign_out_url(request));
    json_object *accounts = json_put_array(reply, "accounts");
    for (size_t i = 0; i < count; i++) {
        if (strcmp(members[i].user, request->caller.name) != 0)
            continue;
        json_object *account = json_add_object(accounts);
        json_put_text(account, "cluster", members[i].cluster);
        json_put_text(account, "account", members[i].account);
        json_put_bool(account, "coordinator", members[i].coordinator);
    }
    free(members);
}

static void put_factors(json_object *reply, const struct config *config)
{
    static const char *const omissions[] = {
        "Cooling and power distribution count only through the PUE. It is in emissions and cost, "
        "and not in the measured energy.",
        "The network's switches, shared storage, and login and service nodes are left out.",
        "Where a node has no meter for the whole of it, only its processors, memory and GPUs "
        "count.",
        "The energy of nodes that wait for a job is charged to no job.",
        "The emissions from making the hardware are left out.",
    };
    json_put_number(reply, "pue", server_number(config, SERVER_PUE));
    json_put_bool(reply, "pue_varies", server_text(config, SERVER_PUE_FILE));
    json_put_number(reply, "price", server_number(config, SERVER_PRICE));
    json_put_bool(reply, "price_varies", server_text(config, SERVER_PRICE_FILE));
    json_put_text(reply, "currency", server_text(config, SERVER_CURRENCY));
    json_object *list = json_put_array(reply, "left_out");
    for (size_t i = 0; i < ARRAY_LENGTH(omissions); i++)
        json_object_array_add(list, json_object_new_string(omissions[i]));
}

void handle_providers(struct request *request, json_object *reply)
{
    const struct site *site = request->site;
    put_factors(reply, site->config);
    json_put_text(reply, "default", site_provider(site, NULL)->name);
    json_put_text(reply, "fallback", site_fallback_provider(site)->name);
    json_object *list = json_put_array(reply, "providers");
    for (size_t i = 0; i < site->provider_count; i++) {
        const struct provider *provider = &site->providers[i];
        double value = provider->g_per_kwh;
        int64_t at_s = isnan(value) ? store_latest_factor(request->store, provider->name,
                                                          clock_unix_ms() / 1000, &value)
                                    : STORE_UNKNOWN;
        json_object *object = json_add_object(list);
        json_put_text(object, "name", provider->name);
        json_put_text(object, "title", provider->title);
        json_put_text(object, "explanation", provider->explanation);
        json_put_number(object, "g_per_kwh", value);
        shape_time(object, "latest", at_s * 1000);
    }
}

void handle_status(struct request *request, json_object *reply)
{
    json_put_text(reply, "version", JOBWATT_VERSION);
    shape_count(reply, "database_bytes", store_size_bytes(request->store));
    json_object *tasks = json_put_array(reply, "tasks");
    for (size_t i = 0; i < request->site->task_count; i++) {
        struct task_status status = site_task_status(request->site, i);
        json_object *task = json_add_object(tasks);
        json_put_text(task, "name", status.name);
        shape_time(task, "succeeded", status.succeeded_s * 1000);
        shape_count(task, "failures", (int64_t)status.failures);
        json_put_text(task, "failure", status.failure.text);
        json_put_text(task, "server", status.server);
    }
}
