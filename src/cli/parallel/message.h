/*
 * What the processes of a parallel job say to each other on one node. Each rank's jobwatt talks to
 * the node's sampler, a process that the first rank starts and that outlives it. So does each
 * annex: a further sampler, for the GPUs that only some ranks can see.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "cli/child.h"

enum message_type {
    /* From a rank. */
    MESSAGE_JOIN,  /* rank, view; with its standard error and its marks */
    MESSAGE_READY, /* witness: its command is forked and waiting */
    MESSAGE_END,   /* end, ended, lives_on */
    /* To a rank. */
    MESSAGE_WELCOME, /* annex: the one to start, or 0; text: the folder */
    MESSAGE_TAKEN,   /* that rank has been here before, so it is starting another run */
    MESSAGE_FAILURE, /* text */
    MESSAGE_GO,
    /* From an annex, which also sends READY once it has started. */
    MESSAGE_ANNEX,
    /* To an annex, which also gets GO and END. */
    MESSAGE_MEMBER, /* pid, witness */
};

struct message {
    enum message_type type;
    unsigned rank, annex;
    uint64_t view;
    pid_t pid, witness;
    struct child_end end;
    bool lives_on; /* its command does, for another round, so what that used is not in `ended` */
    struct {
        uint64_t cpu_ns, read_bytes, write_bytes, peak_bytes;
        uint64_t counts[ENDED_COUNTS];
    } ended;
    char text[PATH_MAX];
};

#define MESSAGE_FDS 2

/* Sockets have abstract names, which vanish with their process, and serve one user only. */
int message_listen(const char *name);
int message_connect(const char *name);
int message_accept(int listener, pid_t *peer);

/* fds may be NULL; a descriptor that is absent is -1. Sending never blocks. */
bool message_send(int socket, const struct message *message, const int fds[MESSAGE_FDS]);
bool message_receive(int socket, int64_t patience_ns, struct message *message,
                     int fds[MESSAGE_FDS]);

/*
 * Forks a process that belongs to no rank: in its own session, with no stream and no descriptor
 * but `keep`, and deaf to signals. Returns 0 in that process, 1 in the caller, or a negated errno.
 */
int message_fork_apart(int keep);
