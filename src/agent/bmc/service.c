#include "agent/bmc/service.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bmc/credentials.h"
#include "agent/bmc/http.h"
#include "agent/bmc/status.h"
#include "base/array.h"

#define LOGOUT_TIMEOUT_NS (2 * NS_PER_S)
#define MAX_PAGES 64

struct service {
    const struct bmc_context *context;
    struct origin origin;
    struct http *http;
    bool uses_session;
    struct credentials credentials;
    char token[HTTP_TOKEN_BYTES]; /* empty while logged out */
    struct path session;
    unsigned refusals; /* in a row, of these credentials */
    int64_t refused_ns;
};

struct json_object *json_member(struct json_object *object, const char *key)
{
    struct json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return member;
}

const char *json_text(struct json_object *object, const char *key)
{
    struct json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : "";
}

size_t json_count(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

int service_link(const struct service *service, struct json_object *link, struct path *path,
                 struct error *err)
{
    const char *target = json_text(link, "@odata.id");
    if (!target[0])
        return error_set(err, -ENOENT, "a link that Redfish requires is missing");
    return origin_resolve(&service->origin, target, path, err);
}

static struct http_request request_for(const struct service *service, const char *method,
                                       const struct path *path)
{
    return (struct http_request){.method = method,
                                 .path = *path,
                                 .token = service->token[0] ? service->token : NULL,
                                 .timeout_ns = bmc_timeout_ns(&service->context->settings)};
}

static int explain_refusal(const struct service *service, struct error *err)
{
    const char *file = service->context->settings.redfish_credentials_file;
    if (!bmc_is_set(file))
        return error_set(err, -EACCES, "%s wants a login; see --redfish-credentials-file",
                         service->origin.url);
    return error_set(err, -EACCES, "%s refuses the user and password in %s", service->origin.url,
                     file);
}

static int note_refusal(struct service *service, struct error *err)
{
    service->refusals++;
    service->refused_ns = bmc_now_ns(service->context);
    return explain_refusal(service, err);
}

/* BMCs lock an account after a few wrong passwords, so only new ones are tried at once. */
static int prepare_credentials(struct service *service, struct error *err)
{
    static const int64_t pauses_s[] = {0, 2, 60, 300, 900};
    const char *file = service->context->settings.redfish_credentials_file;
    if (!bmc_is_set(file))
        return 0;
    struct credentials fresh;
    int rc = credentials_read(file, &fresh, err);
    if (rc < 0)
        return rc;
    if (memcmp(&fresh, &service->credentials, sizeof fresh) != 0)
        service->refusals = 0;
    service->credentials = fresh;
    size_t last = ARRAY_LENGTH(pauses_s) - 1;
    int64_t pause_ns = pauses_s[service->refusals < last ? service->refusals : last] * NS_PER_S;
    if (bmc_now_ns(service->context) - service->refused_ns < pause_ns)
        return explain_refusal(service, err);
    return 0;
}

/* The root needs no login, and says where logins go. */
static int find_sessions(struct service *service, struct path *sessions, struct error *err)
{
    struct http_reply reply;
    int rc = http_send(service->http, request_for(service, "GET", &SERVICE_ROOT), &reply, err);
    if (rc < 0)
        return rc;
    rc = service_link(service, json_member(json_member(reply.json, "Links"), "Sessions"), sessions,
                      err);
    json_object_put(reply.json);
    if (reply.status >= 500)
        return error_set(err, -EAGAIN, "%s answers HTTP %ld", service->origin.url, reply.status);
    if (rc == -ENOENT)
        *sessions = (struct path){"/redfish/v1/SessionService/Sessions"};
    return rc == -ENOENT ? 0 : rc;
}

static int post_credentials(struct service *service, const struct path *sessions,
                            struct http_reply *reply, struct error *err)
{
    struct json_object *body = json_object_new_object();
    if (!body)
        return error_no_memory(err);
    json_object_object_add(body, "UserName", json_object_new_string(service->credentials.user));
    json_object_object_add(body, "Password", json_object_new_string(service->credentials.password));
    struct http_request request = request_for(service, "POST", sessions);
    request.body = json_object_to_json_string_ext(body, JSON_C_TO_STRING_NOSLASHESCAPE);
    int rc = http_send(service->http, request, reply, err);
    json_object_put(body);
    return rc;
}

static int log_in(struct service *service, struct error *err)
{
    struct path sessions;
    struct http_reply reply;
    int rc = find_sessions(service, &sessions, err);
    if (rc < 0 || (rc = post_credentials(service, &sessions, &reply, err)) < 0)
        return rc;
    if (origin_resolve(&service->origin, reply.location, &service->session, NULL) < 0 &&
        service_link(service, reply.json, &service->session, NULL) < 0)
        service->session.text[0] = '\0';
    json_object_put(reply.json);
    if (reply.status == 400 || reply.status == 401 || reply.status == 403)
        return note_refusal(service, err);
    if (reply.status / 100 != 2 || !reply.token[0])
        return error_set(err, -EAGAIN, "%s gives no session (HTTP %ld); try --redfish-auth basic",
                         service->origin.url, reply.status);
    memcpy(service->token, reply.token, sizeof service->token);
    return 0;
}

static int send_get(struct service *service, const struct path *path, struct http_reply *reply,
                    struct error *err)
{
    int rc = service->token[0] ? 0 : prepare_credentials(service, err);
    if (rc == 0 && service->uses_session && !service->token[0])
        rc = log_in(service, err);
    if (rc < 0)
        return rc;
    struct http_request request = request_for(service, "GET", path);
    if (!service->uses_session && service->credentials.user[0]) {
        request.user = service->credentials.user;
        request.password = service->credentials.password;
    }
    rc = http_send(service->http, request, reply, err);
    if (rc == 0 && reply->status != 200) {
        json_object_put(reply->json);
        reply->json = NULL;
    }
    if (rc == 0 && reply->status == 401)
        service->token[0] = '\0';
    return rc;
}

int service_get(struct service *service, const struct path *path, struct json_object **json,
                struct error *err)
{
    struct http_reply reply;
    bool had_session = service->token[0];
    int rc = send_get(service, path, &reply, err);
    if (rc == 0 && reply.status == 401 && had_session) /* it expired, or the BMC restarted */
        rc = send_get(service, path, &reply, err);
    if (rc < 0)
        return rc;
    if (reply.status == 401)
        return note_refusal(service, err);
    if (reply.status == 503 || reply.status == 429)
        return error_set(err, -EAGAIN, "%s answers HTTP %ld", service->origin.url, reply.status);
    if (reply.status != 200)
        return error_set(err, reply.status / 100 == 4 ? -ENOENT : -EREMOTEIO, "%s gives HTTP %ld",
                         path->text, reply.status);
    if (!reply.json)
        return error_set(err, -EREMOTEIO, "%s is not a JSON object", path->text);
    if (strcmp(path->text, SERVICE_ROOT.text) != 0) /* which anyone may read */
        service->refusals = 0;
    *json = reply.json;
    return 0;
}

static int add_members(const struct service *service, struct json_object *list,
                       struct path **members, size_t *count, struct error *err)
{
    for (size_t i = 0; i < json_count(list); i++) {
        if (*count == SERVICE_MAX_MEMBERS)
            return error_set(err, -E2BIG, "a collection has over %d members", SERVICE_MAX_MEMBERS);
        struct path *member = ARRAY_ADD(*members, *count);
        int rc = member ? service_link(service, json_object_array_get_idx(list, i), member, err)
                        : error_no_memory(err);
        if (rc < 0)
            return rc;
    }
    return 0;
}

int service_members(struct service *service, const struct path *collection, struct path **members,
                    size_t *count, struct error *err)
{
    struct path path = *collection;
    for (int pages = 0; pages < MAX_PAGES; pages++) {
        struct json_object *page;
        int rc = service_get(service, &path, &page, err);
        if (rc < 0)
            return rc;
        rc = add_members(service, json_member(page, "Members"), members, count, err);
        const char *next = json_text(page, "Members@odata.nextLink");
        bool more = rc == 0 && next[0];
        if (more)
            rc = origin_resolve(&service->origin, next, &path, err);
        json_object_put(page);
        if (rc < 0 || !more)
            return rc;
    }
    return error_set(err, -E2BIG, "%s has over %d pages", collection->text, MAX_PAGES);
}

int service_create(const struct bmc_context *context, struct service **result, struct error *err)
{
    const struct bmc_settings *settings = &context->settings;
    struct service *service = calloc(1, sizeof *service);
    if (!service)
        return error_no_memory(err);
    service->context = context;
    service->uses_session = bmc_is_set(settings->redfish_credentials_file) &&
                            !(settings->redfish_auth && !strcmp(settings->redfish_auth, "basic"));
    int rc = origin_parse(settings->redfish_url, &service->origin, err);
    if (rc == 0)
        rc = http_create(settings, &service->origin, &service->http, err);
    if (rc < 0)
        free(service);
    else
        *result = service;
    return rc;
}

void service_destroy(struct service *service)
{
    if (!service)
        return;
    if (service->token[0] && service->session.text[0]) { /* a BMC has room for few sessions */
        struct http_request request = request_for(service, "DELETE", &service->session);
        request.timeout_ns = LOGOUT_TIMEOUT_NS;
        struct http_reply reply;
        if (http_send(service->http, request, &reply, NULL) == 0)
            json_object_put(reply.json);
    }
    http_destroy(service->http);
    free(service);
}
