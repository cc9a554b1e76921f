#include "server/api/routes.h"

#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"
#include "server/api/waste.h"
#include "server/api/wire.h"
#include "server/log.h"
#include "server/web/serve.h"

#define PEOPLE (ROLE_USER | ROLE_ADMIN)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define FILTERS "cluster account partition user mine from to provider all_providers limit cursor"
#define CURVES "cluster from to step points"
#define CEEMS(path, handler, summary, parameters)                                               \
    {"GET", API_PREFIX path, ROUTE_CEEMS, PEOPLE, handler, summary, parameters, "Ceems"},       \
    {                                                                                           \
        "GET", API_PREFIX path "/admin", ROUTE_CEEMS, ROLE_ADMIN, handler, summary ", for all", \
            parameters " user", "Ceems"                                                         \
    }

const struct route routes[] = {
    {"GET", "/health", ROUTE_OPEN, 0, handle_health, "Whether the server is up", "", "Health"},
    {"GET", API_PREFIX "/openapi.json", ROUTE_OPEN, 0, handle_openapi, "This description", ""},
    {"GET", "/metrics", ROUTE_OURS, ROLE_ADMIN | ROLE_MONITOR, handle_metrics,
     "The server's own metrics, for Prometheus", ""},
    {"POST", LEDGER_INGEST_PATH, ROUTE_INGEST, ROLE_AGENT, NULL, "Take an agent's message", "",
     "Done", MIB},
    {"GET", API_PREFIX "/me", ROUTE_OURS, PEOPLE, handle_me, "The caller and their accounts", "",
     "Me"},
    {"POST", API_PREFIX "/sign-in-links", ROUTE_OURS, PEOPLE, handle_sign_in_link,
     "Make the secret of a link that signs the caller in once", "valid", "Link", KIB},
    {"POST", API_PREFIX "/sign-in", ROUTE_OURS, 0, handle_sign_in,
     "Spend a link's secret for a session's cookie", "", "SignedIn", KIB},
    {"POST", API_PREFIX "/sign-out", ROUTE_OURS, 0, handle_sign_out, "End the cookie's session", "",
     "SignedOut", KIB},
    {"GET", API_PREFIX "/providers", ROUTE_OURS, PEOPLE, handle_providers,
     "The providers of emission factors", "", "Providers"},
    {"GET", API_PREFIX "/rates", ROUTE_OURS, PEOPLE | ROLE_AGENT, handle_rates,
     "The PUE, carbon intensity and price of this quarter hour", "", "Rates"},
    {"GET", API_PREFIX "/jobs", ROUTE_OURS, PEOPLE, handle_jobs, "Attempts that ran in a period",
     FILTERS " job state name search running sort order hosts recent", "Jobs"},
    {"GET", API_PREFIX "/jobs.csv", ROUTE_OURS, PEOPLE, handle_jobs_csv, "All of that list, as CSV",
     "cluster account partition user mine from to provider all_providers job state name search "
     "running sort order"},
    {"GET", API_PREFIX "/jobs/{id}/bands", ROUTE_OURS, PEOPLE, handle_job_bands,
     "A job's curves as quantiles over its hosts and GPUs, with the outliers",
     CURVES " attempt node gpu network profile outliers", "Bands"},
    {"GET", API_PREFIX "/jobs/{id}/network", ROUTE_OURS, PEOPLE, handle_job_network,
     "What a job's nodes sent and received while it ran", "cluster attempt node", "Network"},
    {"GET", API_PREFIX "/jobs/{id}/stacks", ROUTE_OURS, PEOPLE, handle_job_stacks,
     "A job's sampled call stacks, with their CPU time and energy", "cluster attempt node frames",
     "Stacks"},
    {"GET", API_PREFIX "/jobs/{id}/profile", ROUTE_OURS, PEOPLE, handle_job_profile,
     "What the profilers found of a job, and why any is off", "cluster attempt node limit cursor",
     "Profile"},
    {"GET", API_PREFIX "/jobs/{id}/curves", ROUTE_OURS, PEOPLE, handle_job_curves,
     "A job's curves, paged by host", CURVES " attempt node gpu network profile limit cursor",
     "Curves"},
    {"GET", API_PREFIX "/jobs/{id}", ROUTE_OURS, PEOPLE, handle_job,
     "A job's latest attempt, by node, GPU and step", "cluster attempt provider all_providers",
     "Job"},
    {"GET", API_PREFIX "/usage", ROUTE_OURS, PEOPLE, handle_usage, "Sums over a period, in groups",
     FILTERS " group utc_offset sort", "Usage"},
    {"GET", API_PREFIX "/books", ROUTE_OURS, ROLE_ADMIN, handle_books,
     "The nodes' meters over time, as jobs, idle and system",
     "cluster from to provider all_providers limit cursor group utc_offset", "Usage"},
    {"GET", API_PREFIX "/power", ROUTE_OURS, ROLE_ADMIN, handle_power,
     "The nodes' power together, by the minute", "cluster from to", "Power"},
    {"GET", API_PREFIX "/waste", ROUTE_OURS, PEOPLE, handle_waste,
     "What advice has at stake in a period, ranked, and the worst jobs",
     "cluster account partition user mine from to provider limit cursor group kind worst", "Waste"},
    {"GET", API_PREFIX "/forecast", ROUTE_OURS, PEOPLE, handle_forecast,
     "Carbon intensities for the days to come", "provider", "Forecast"},
    {"POST", API_PREFIX "/runs", ROUTE_OURS, PEOPLE, handle_upload,
     "Keep a run's JSON report as the caller's, marked self-reported", "", "Done", 4 * MIB},
    {"PUT", API_PREFIX "/members", ROUTE_OURS, ROLE_ADMIN, handle_members,
     "Replace a cluster's membership, where Slurm does not tell it", "cluster", "Done", 4 * MIB},
    {"GET", API_PREFIX "/nodes", ROUTE_OURS, ROLE_ADMIN, handle_nodes,
     "The nodes, their agents and their sensors", "cluster node trouble limit cursor", "Nodes"},
    {"GET", API_PREFIX "/nodes/{id}/curves", ROUTE_OURS, ROLE_ADMIN, handle_node_curves,
     "A node's curves", CURVES, "Curves"},
    {"GET", API_PREFIX "/audit", ROUTE_OURS, ROLE_ADMIN, handle_audit,
     "Each node's meter against jobs, idle and system", "cluster node from to limit cursor",
     "Audit"},
    {"GET", API_PREFIX "/status", ROUTE_OURS, ROLE_ADMIN | ROLE_MONITOR, handle_status,
     "How the background tasks fare", "", "Status"},
    CEEMS("/units", ceems_units, "CEEMS: jobs", "cluster_id uuid project running from to field"),
    CEEMS("/usage/current", ceems_usage, "CEEMS: usage in a period",
          "cluster_id project from to field"),
    CEEMS("/usage/global", ceems_usage, "CEEMS: all usage", "cluster_id project field"),
    CEEMS("/users", ceems_users, "CEEMS: users and their projects", "cluster_id role"),
    CEEMS("/projects", ceems_projects, "CEEMS: projects and their users", "cluster_id project"),
    {"GET", API_PREFIX "/units/verify", ROUTE_CEEMS, PEOPLE, ceems_verify,
     "CEEMS: whether the caller may see these jobs", "cluster_id uuid", "Ceems"},
    {"GET", API_PREFIX "/clusters/admin", ROUTE_CEEMS, ROLE_ADMIN, ceems_clusters,
     "CEEMS: clusters", "", "Ceems"},
    {0},
};

static bool matches(const char *pattern, const char *path, char id[LEDGER_NAME_BYTES])
{
    const char *hole = strstr(pattern, "{id}");
    if (!hole)
        return strcmp(pattern, path) == 0;
    size_t head = (size_t)(hole - pattern), tail = strlen(hole + 4), length = strlen(path);
    if (length <= head + tail || length - head - tail >= LEDGER_NAME_BYTES ||
        strncmp(pattern, path, head) != 0 || strcmp(hole + 4, path + length - tail) != 0)
        return false;
    snprintf(id, LEDGER_NAME_BYTES, "%.*s", (int)(length - head - tail), path + head);
    return true;
}

bool route_takes(const struct route *route, const char *word)
{
    const char *words = route->parameters;
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++) {
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    }
    return false;
}

/* A misspelt filter would otherwise give a wrong sum without a word. */
static void check_parameters(struct request *request)
{
    const struct route *route = request->route;
    for (size_t i = 0; i < request->parameter_count; i++) {
        const char *name = request->parameters[i].name;
        if (strlen(request->parameters[i].value) > MOST_PARAMETER_BYTES)
            request_refuse(request, 400, "%.60s is longer than %d bytes", name,
                           MOST_PARAMETER_BYTES);
        if (route->kind == ROUTE_OURS && !route_takes(route, name))
            request_refuse(request, 400, "unknown parameter \"%.60s\"; this route has %s", name,
                           route->parameters[0] ? route->parameters : "none");
    }
}

void route_choose(struct request *request)
{
    const struct route *route = routes;
    while (route->method && !matches(route->path, request->path, request->id))
        route++;
    if (!route->method && !(route = web_route(request->path))) {
        request_refuse(request, 404, "no route %.200s; see " API_PREFIX "/openapi.json",
                       request->path);
        return;
    }
    request->route = route;
    if (strcmp(route->method, strcmp(request->method, "HEAD") ? request->method : "GET") != 0)
        request_refuse(request, 405, "this route takes %s only", route->method);
    bool in_envelope = route->kind == ROUTE_INGEST && request->content_type &&
                       text_after(request->content_type, LEDGER_MUNGE_TYPE);
    if (route->roles && !request->authorization && !in_envelope &&
        !request_cookie(request, SESSION_COOKIE))
        request_refuse(request, 401, "a token, a MUNGE credential or a session is needed");
    const char *site = route->most_bytes ? request_header(request, "Sec-Fetch-Site") : NULL;
    if (site && strcmp(site, "same-origin") != 0)
        request_refuse(request, 403, "another site's page may not write here");
    /* A form on another site's page cannot send this type. */
    if (route->most_bytes && !in_envelope &&
        !(request->content_type && text_after(request->content_type, LEDGER_JSON_TYPE)))
        request_refuse(request, 415, "Content-Type must be " LEDGER_JSON_TYPE);
    check_parameters(request);
}

void route_refuse_for(struct request *request, int rc, const struct error *err)
{
    if (rc >= 0)
        return;
    unsigned status = rc == -EACCES            ? 401
                      : rc == -EPERM           ? 403
                      : rc == -EINVAL          ? 400
                      : rc == -E2BIG           ? 413
                      : rc == -EPROTONOSUPPORT ? 422
                      : rc == -EBADMSG         ? 500
                                               : 503;
    /* What a failed store found or did not find means nothing. */
    if (status >= 500)
        request->status = 0;
    request_refuse(request, status, "%s", err->text);
}

void route_admit(struct request *request)
{
    char purpose[512];
    struct error err;
    if (request->caller.role || !request->route->roles)
        return;
    snprintf(purpose, sizeof purpose, "%s %s", request->method, request->path);
    struct credentials credentials = {request->authorization, request->proxied_user,
                                      request_cookie(request, SESSION_COOKIE), purpose};
    int rc =
        auth_identify(request->site->config, request->store, &credentials, &request->caller, &err);
    /* Apache's configuration replaces only this header, so the other may be the visitor's own. */
    const char *usual = request_header(request, "X-Remote-User");
    if (rc == 0 && request->caller.means == BY_PROXY && usual &&
        strcmp(usual, request->caller.name) != 0)
        rc = error_set(&err, -EACCES, "X-Remote-User and the --user-header name different users");
    route_refuse_for(request, rc, &err);
    if (rc == 0 && !(request->caller.role & request->route->roles))
        request_refuse(request, 403, "this is not open to %s, whose role is %s",
                       request->caller.name,
                       request->caller.role ? role_name(request->caller.role) : "unknown");
}

static void handle_with_store(struct request *request, json_object *reply)
{
    struct error err;
    store_begin_reading(request->store);
    route_admit(request);
    if (!request->status && !request->route->most_bytes)
        request->route->handle(request, reply);
    int rc = store_commit(request->store, &err);
    if (rc < 0)
        server_log("%s", err.text);
    route_refuse_for(request, rc, &err);
    if (!request->status && request->route->most_bytes)
        request->route->handle(request, reply);
    if (request->rates && request->rates->failed)
        request_refuse(request, 503, "out of memory");
    if (request->rates)
        rates_clear(request->rates);
    free(request->rates);
}

static const char *ceems_error_type(unsigned status)
{
    return status == 401   ? "unauthorized"
           : status == 403 ? "forbidden"
           : status < 500  ? "bad_data"
                           : "internal";
}

void route_answer(struct request *request)
{
    enum route_kind kind = request->route ? request->route->kind : ROUTE_OURS;
    json_object *reply = json_object_new_object();
    if (kind == ROUTE_CEEMS)
        json_put_text(reply, "status", "success");
    if (!request->status && kind == ROUTE_INGEST)
        json_put_bool(reply, "stored", true);
    else if (!request->status && kind == ROUTE_OPEN)
        request->route->handle(request, reply);
    else if (!request->status && request->route)
        handle_with_store(request, reply);
    if (request->status) {
        json_object_put(reply);
        reply = json_object_new_object();
        json_put_text(reply, "error", request->refusal.text);
        answer_clear(request);
    }
    if (request->status && kind == ROUTE_CEEMS) {
        json_put_text(reply, "status", "error");
        json_put_text(reply, "errorType", ceems_error_type(request->status));
    }
    bool has_other = request->answer_bytes || request->answer_file;
    if (!request->answer && !has_other) {
        const char *text = json_object_to_json_string_ext(reply, JSON_C_TO_STRING_NOSLASHESCAPE);
        request->answer_type = LEDGER_JSON_TYPE;
        if (!text || asprintf(&request->answer, "%s\n", text) < 0)
            request->answer = NULL;
    }
    json_object_put(reply);
    if (!request->answer && !has_other)
        request->status = 503;
    else if (!request->status)
        request->status = request->is_unchanged ? 304 : 200;
}
