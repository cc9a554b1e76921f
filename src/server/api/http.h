/* The listening socket, and the threads that answer. */
#pragma once

#include "server/site.h"

struct http;

/* Binds the address; -EINVAL if it is malformed. Destroy the result even after a failure. */
int http_create(struct site *site, struct http **http, struct error *err);
int http_start(struct http *http, struct error *err);

/* Answers what has been taken on, and then stops. */
void http_destroy(struct http *http);
