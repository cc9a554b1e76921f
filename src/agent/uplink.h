/* What every request to the server has in common. */
#pragma once

#include <curl/curl.h>

#include "agent/options.h"

/* For a route of --server. NULL without memory. Call curl_global_init first. */
CURL *uplink_open(const struct config *config, const char *route);

/* A MUNGE credential that carries the text. The caller frees it. */
int uplink_seal(const struct config *config, const char *text, char **credential,
                struct error *err);
