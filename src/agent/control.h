/* The local socket. No client can make the caller's loop wait. */
#pragma once

#include <poll.h>

#include "agent/answers.h"
#include "agent/engine.h"
#include "agent/tariff.h"

#define CONTROL_MAX_CLIENTS 256

struct client {
    int fd;
    struct ucred peer;
    enum {
        CLIENT_NEW,
        CLIENT_HOOK,     /* waits until its notice is on disk */
        CLIENT_QUESTION, /* waits for a fresh tick */
    } stage;
    int64_t since_ns;
    struct question question;
};

struct control {
    struct engine *engine;
    int listen_fd, notes_fd; /* negative if there is no socket */
    struct tariff *tariff;
    int64_t paused_ns; /* until which no client is accepted */
    struct client clients[CONTROL_MAX_CLIENTS];
    size_t count;
};

/* Takes over a socket that nobody answers on. */
int control_listen(struct control *control, const char *path, struct error *err);

/* Fills in up to CONTROL_MAX_CLIENTS + 1, and lowers the deadline to when it next has work. */
size_t control_watch(const struct control *control, struct pollfd *fds, int64_t *deadline_ns);

/* After a poll on those. True if a tick is wanted. */
bool control_serve(struct control *control, const struct pollfd *fds, size_t count);
