/*
 * The cookie names no Path, so a browser keeps it for the folder of the address that set it: the
 * API's, under whatever prefix a proxy has put the server.
 */
#include "base/clock.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/wire.h"
#include "server/auth/session.h"
#include "server/options.h"

#define USUAL_LINK_S 300
#define LONGEST_LINK_S 3600

void handle_sign_in_link(struct request *request, json_object *reply)
{
    char secret[TOKEN_BYTES];
    struct error err;
    int64_t expires_ms =
        clock_unix_ms() + 1000 * request_number(request, "valid", USUAL_LINK_S, 1, LONGEST_LINK_S);
    if (!request->status)
        route_refuse_for(
            request, session_make_link(request->store, &request->caller, expires_ms, secret, &err),
            &err);
    if (request->status)
        return;
    json_put_text(reply, "user", request->caller.name);
    json_put_text(reply, "secret", secret);
    shape_time(reply, "expires", expires_ms);
    json_put_text(reply, "url", server_text(request->site->config, SERVER_WEB_URL));
}

/* A browser names the page's origin in each POST, so this needs nothing of the proxy. */
static void set_cookie(struct request *request, const char *secret)
{
    const char *origin = request_header(request, "Origin");
    const char *scheme = request_header(request, "X-Forwarded-Proto");
    bool is_secure =
        (origin && text_after(origin, "https://")) || (scheme && text_after(scheme, "https"));
    answer_header(request, "Set-Cookie", SESSION_COOKIE "=%s; HttpOnly; SameSite=Strict%s%s",
                  secret, is_secure ? "; Secure" : "", secret[0] ? "" : "; Max-Age=0");
}

void handle_sign_in(struct request *request, json_object *reply)
{
    char secret[TOKEN_BYTES] = "";
    struct error err;
    json_object *body = request_json(request);
    json_object *link = body ? json_object_object_get(body, "secret") : NULL;
    double hours = server_number(request->site->config, SERVER_SESSION_HOURS);
    if (!json_object_is_type(link, json_type_string))
        request_refuse(request, 400, "the body must have the link's \"secret\"");
    else
        route_refuse_for(request,
                         session_open(request->store, json_object_get_string(link),
                                      clock_unix_ms() + (int64_t)(hours * 3600e3), secret,
                                      &request->caller, &err),
                         &err);
    json_object_put(body);
    if (request->status)
        return;
    set_cookie(request, secret);
    json_put_text(reply, "user", request->caller.name);
}

void handle_sign_out(struct request *request, json_object *reply)
{
    struct error err;
    const char *secret = request_cookie(request, SESSION_COOKIE);
    if (secret) {
        route_refuse_for(request, session_close(request->store, secret, &err), &err);
        set_cookie(request, "");
    }
    json_put_bool(reply, "signed_out", true);
}
