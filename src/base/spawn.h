/* Starts another program. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define SPAWN_NO_STREAM (-1)

struct spawn {
    const char *const *argv; /* a name with no "/" is looked for on PATH */
    int streams[3];          /* its standard input, output and error; or SPAWN_NO_STREAM */
    char *const *variables;  /* NULL for our own */
    /*
     * It gets a session of its own, which can be killed as a whole and has no terminal; and neither
     * our handling of signals nor any other descriptor of ours.
     */
    bool apart;
};

/* The caller waits for the process. */
int spawn_program(const struct spawn *spawn, pid_t *pid);
