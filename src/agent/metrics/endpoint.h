/* GET /metrics and GET /health, on a thread of libmicrohttpd's. */
#pragma once

#include "agent/engine.h"
#include "agent/files.h"
#include "base/listen.h"

struct endpoint {
    struct listen_address address; /* of size 0 if it is off */
    char shown[LISTEN_SHOWN_BYTES];

    struct engine *engine;
    bool is_open, with_ceems;
    char tokens[2][TOKEN_BYTES]; /* its own, and the one that is given; either may be empty */
    const char *token_file;      /* of the second, or NULL */
    int64_t reread_ns;
    size_t page_bytes; /* of the last scrape */
};

/* ADDR:PORT, [ADDR]:PORT, :PORT for every address, or "off". -EINVAL for anything else. */
int endpoint_parse_address(struct endpoint *endpoint, const char *text, struct error *err);

/* Reads the token, or makes one. */
int endpoint_prepare(struct endpoint *endpoint, const struct config *config, struct engine *engine,
                     const char *state_path, struct error *err);

/* It runs until the process ends. */
int endpoint_start(struct endpoint *endpoint, struct error *err);
