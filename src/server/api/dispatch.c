/* A request's way to its route's handler, and from there to the answer. */
#include <stdlib.h>
#include <string.h>

#include "ledger/message.h"
#include "server/api/delivery.h"
#include "server/api/routes.h"
#include "server/api/wire.h"
#include "server/log.h"
#include "server/web/serve.h"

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
    bool in_envelope = delivery_is_sealed(request);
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
        request_no_memory(request);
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
