/* The wrapped command: started as if we were not there, and given the signals meant for it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"
#include "source/job.h"

struct child {
    struct job_processes *job;
    /* As we were given them, for the command. */
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit file_limit;
    pid_t pid;
    pid_t witness; /* 0 if there is none */
    int gate_fd, signal_fd, witness_fd;
    int64_t received_ns[NSIG];  /* when we got a signal that has not been dealt with; else 0 */
    int64_t witnessed_ns[NSIG]; /* when the witness last got it */
    int stop_signal;            /* that we were sent, and have not yet obeyed */
    bool stopped;
    bool interrupted;   /* someone has asked the job to end */
    bool witness_apart; /* it has left our process group, as the command did */
    int64_t released_ns;
};

struct child_end {
    int64_t time_ns;
    int exit_status; /* after a signal, 128 + its number */
    int signal;
    int exec_errno; /* if the command could not be started */
};

/* All but those that a fault raises. */
void child_block_signals(sigset_t *before);

/* Call it before starting threads. From here on this process blocks signals. */
int child_init(struct child *child, char **argv, struct job_processes *job, struct error *err);

/*
 * Forks, and leaves the new process waiting; again for each round. Call it before opening sources,
 * so that the command inherits nothing from a vendor's library.
 */
int child_prepare(struct child *child, char **argv, struct error *err);

/* Whether a signal has told us to stop, even one that the command survived or never saw. */
bool child_interrupted(struct child *child);

/* After the last fork: lets go of standard input and output, so that closing them has its effect.
 */
void child_give_streams(void);

/* Lets it become the command. */
void child_release(struct child *child);

/* Passes signals on until the command ends (true) or the time is up. */
bool child_wait(struct child *child, int64_t patience_ns, struct child_end *end);

/* Ends the witness, and the command too if it was never released. */
void child_dismiss(struct child *child);

/* For saving a run and reporting it. */
#define FINISH_PATIENCE_NS (120 * NS_PER_S)

/* Makes sure that this process ends so in that time, even if a file system hangs. Call it once. */
void child_limit_finish(const struct child_end *end, int64_t patience_ns);

/* Ends this process with the command's status, or by its signal. */
_Noreturn void child_exit_alike(const struct child_end *end);

/* Releases the command and waits for it, for a caller that has nothing to do meanwhile. */
void child_run(struct child *child, struct child_end *end);
