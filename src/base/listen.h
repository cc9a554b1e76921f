/* Where a daemon listens. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

struct listen_address {
    union {
        struct sockaddr any;
        struct sockaddr_in6 v6;
    } at;
    socklen_t size;
    const char *given;
};

#define LISTEN_SHOWN_BYTES 96

/* ADDR:PORT, [ADDR]:PORT, or :PORT for every address. -EINVAL otherwise. The text is not copied. */
int listen_parse(struct listen_address *address, const char *text, struct error *err);

/* A socket that does not block, or -EIO. */
int listen_open(const struct listen_address *address, int backlog, struct error *err);

/* The socket's ADDR:PORT in numbers, with the port that it got. */
void listen_show(int fd, char shown[LISTEN_SHOWN_BYTES]);

/* What libmicrohttpd's callbacks return: an int before its version 0.9.71, and since then an enum.
 */
#define mhd_result __typeof__(MHD_queue_response(NULL, 0, NULL))
