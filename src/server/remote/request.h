/* A request of Prometheus's remote write, version 1. */
#pragma once

#include "server/store/curves/remote_hours.h"

/* Before the first request. -ENOTSUP without libsnappy. */
int write_request_prepare(struct error *err);

/* Each sample is stamped with the start of its step. */
void write_request_add(struct bytes *request, const char *site, const struct remote_content *of,
                       const struct track *track, int64_t hour_s);

/* Replaces the bytes by their compressed form. */
void write_request_finish(struct bytes *request);
