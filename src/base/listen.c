#include "base/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

int listen_parse(struct listen_address *address, const char *text, struct error *err)
{
    char host[256];
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || !text_to_u64(colon + 1, &port) || port > UINT16_MAX)
        return error_set(err, -EINVAL,
                         "the address to listen on must be like 127.0.0.1:9780, not \"%.60s\"",
                         text);
    int brackets = text[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * brackets, text + brackets);
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int rc = getaddrinfo(!host[0]                         ? "0.0.0.0"
                         : strcmp(host, "localhost") == 0 ? "127.0.0.1"
                                                          : host,
                         colon + 1, &hints, &found);
    if (rc != 0)
        return error_set(err, -EINVAL, "cannot listen on %.100s: %s", text, gai_strerror(rc));
    memcpy(&address->at, found->ai_addr, address->size = found->ai_addrlen);
    address->given = text;
    freeaddrinfo(found);
    return 0;
}

int listen_open(const struct listen_address *address, int backlog, struct error *err)
{
    int fd = socket(address->at.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address->at.any, address->size) == 0 && listen(fd, backlog) == 0)
        return fd;
    int rc = error_set(err, -EIO, "cannot listen on %s: %s", address->given, strerror(errno));
    if (fd >= 0)
        close(fd);
    return rc;
}

void listen_show(int fd, char shown[LISTEN_SHOWN_BYTES])
{
    struct listen_address address = {.size = sizeof address.at};
    char host[LISTEN_SHOWN_BYTES] = "", port[8] = "";
    if (getsockname(fd, &address.at.any, &address.size) == 0)
        getnameinfo(&address.at.any, address.size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(shown, LISTEN_SHOWN_BYTES, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}
