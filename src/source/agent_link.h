/*
 * The agent's local socket, as docs/reference/protocol.md describes it: one packet each way on a
 * connection. A packet is a first line, then lines of KEY=VALUE. This needs only libc.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#include "base/error.h"

#define LINK_GREETING "jobwatt 1 "
#define LINK_PACKET_BYTES 8192
#define LINK_VALUE_BYTES 1024

/* All zero is empty. */
struct link_packet {
    size_t length;
    char text[LINK_PACKET_BYTES];
};

/* The word is a request's verb, or an answer's "ok" or "error". */
void link_begin(struct link_packet *packet, const char *word);
bool link_is(const struct link_packet *packet, const char *word);

/* Control characters are replaced. A line that does not fit is left out. */
void link_add(struct link_packet *packet, const char *key, const char *value);
void link_add_number(struct link_packet *packet, const char *key, uint64_t value);
/* Adds as many of another's lines as fit. */
void link_add_lines(struct link_packet *packet, const struct link_packet *lines);
/* Adds an entry of an environment, if it is one of those that describe a job. */
void link_add_variable(struct link_packet *packet, const char *entry);

/* False, with the value untouched, if the key is absent or its value empty or unfit. */
bool link_get(const struct link_packet *packet, const char *key, char *value, size_t size);
bool link_get_number(const struct link_packet *packet, const char *key, uint64_t *value);

/* A path of any length. Close *folder_fd, unless it is negative, once the address has been used. */
int link_address(const char *path, struct sockaddr_un *address, int *folder_fd);

/*
 * Never takes longer than patience_ms. -ETIMEDOUT if the request was delivered and not answered in
 * that time, and -EPROTO with the agent's reason if it was refused. After others it did not arrive.
 */
int link_ask(const char *path, const struct link_packet *request, struct link_packet *answer,
             int patience_ms, struct error *err);

/* Likewise on a socket that is connected already. After a time-out, close it. */
int link_exchange(int fd, const struct link_packet *request, struct link_packet *answer,
                  int patience_ms, struct error *err);
