/* Requests to one origin through libcurl, on a connection that is kept. */
#pragma once

#include <json-c/json.h>

#include "agent/bmc/bmc.h"
#include "agent/bmc/origin.h"

#define HTTP_MAX_REPLY_BYTES (512 << 10)
#define HTTP_TOKEN_BYTES 2048

struct http_request {
    const char *method;
    struct path path;
    const char *body;            /* JSON, or NULL */
    const char *user, *password; /* for Basic, or NULL */
    const char *token;           /* or NULL */
    int64_t timeout_ns;
};

struct http_reply {
    long status;
    struct json_object *json; /* the caller's to put; NULL unless the body is a JSON object */
    char token[HTTP_TOKEN_BYTES];
    char location[512];
};

struct http;

int http_create(const struct bmc_settings *settings, const struct origin *origin,
                struct http **result, struct error *err);
void http_destroy(struct http *http);

/* 0 for any status. Follows a few redirects, within the origin only. */
int http_send(struct http *http, struct http_request request, struct http_reply *reply,
              struct error *err);
