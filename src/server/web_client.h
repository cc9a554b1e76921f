/* Asks a web service for JSON. No error quotes a reply or a URL, so none holds a secret.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "format/json_value.h"

#define WEB_MOST_BYTES (16 << 20)
#define WEB_SECRET_BYTES 4096

struct web {
    const char *url; /* to which paths are added */
    double timeout_s;
    const atomic_bool *stopping;
    double retry_after_s; /* what the last reply asked for, or 0 */
    void *curl;
};

/* Both may be NULL. */
struct web_secrets {
    const char *header; /* a whole line */
    const char *login;  /* USER:PASSWORD */
};

/*
 * The caller puts *json, which is NULL after an empty reply. -EAGAIN at a rate limit, -EACCES if
 * the secrets are refused, and -ENOENT if the request is. Redirects are not followed.
 */
int web_get(struct web *web, const char *path, struct web_secrets secrets,
            struct json_object **json, struct error *err);

struct web_body {
    const void *data;
    size_t size;
    const char *headers[3]; /* whole lines; none for a form */
};

/* Likewise; without a body, it is web_get. */
int web_post(struct web *web, const char *path, struct web_secrets secrets,
             const struct web_body *body, struct json_object **json, struct error *err);
void web_close(struct web *web);

/* One line, from a file that is not open to everyone. */
int web_read_secret(const char *path, char secret[WEB_SECRET_BYTES], struct error *err);

/* Whether it can go into a header as it is. */
bool web_is_token(const char *text);

/* 2025-11-02T10:00:00Z, or with no seconds. */
const char *web_time(char text[32], int64_t unix_s, bool seconds);

/* In Unix seconds; -1 unless it is a date with a time of day. */
int64_t web_read_time(struct json_object *object, const char *key);
