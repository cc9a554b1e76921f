/* The wrapped command: started as if we were not there, and given the signals meant for it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "source/job.h"

struct child {
    struct job_processes *job;
    pid_t pid;
    pid_t witness; /* 0 if there is none */
    int gate_fd, signal_fd, witness_fd;
    int64_t received_ns[NSIG];  /* when we got a signal that has not been dealt with; else 0 */
    int64_t witnessed_ns[NSIG]; /* when the witness last got it */
    int stop_signal;            /* that we were sent, and have not yet obeyed */
    bool stopped;
    bool witness_apart; /* it has left our process group, as the command did */
    int64_t released_ns;
};

struct child_end {
    int64_t time_ns;
    int exit_status; /* after a signal, 128 + its number */
    int signal;
    int exec_errno; /* if the command could not be started */
};

/*
 * Forks, and leaves the new process waiting. Call it before opening files or starting threads:
 * the command then inherits nothing of ours. From here on this process blocks signals.
 */
int child_prepare(struct child *child, char **argv, struct job_processes *job, struct error *err);

/* Lets it become the command. */
void child_release(struct child *child);

/* Passes signals on until the command ends (true) or the time is up. */
bool child_wait(struct child *child, int64_t patience_ns, struct child_end *end);

/* Ends the witness, and the command too if it was never released. */
void child_dismiss(struct child *child);

/* Ends this process with the command's status, or by its signal. */
_Noreturn void child_exit_alike(const struct child_end *end);
