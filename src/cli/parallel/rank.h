/* "jobwatt run" as one rank of a parallel job. */
#pragma once

#include "cli/parallel/message.h"
#include "cli/session.h"
#include "source/launcher.h"

/* Whether this is a rank of a launch of several. If so, the session gets the launch's names. */
bool rank_find_launcher(struct session *session, struct launcher *launcher);

/* Runs the command and ends as it did. Returns an exit status only if it was not started. */
int rank_run(struct session *session, const struct launcher *launcher, char **argv);

/* The steps of rank_run follow, for a rank whose process outlasts a round. */

struct applicant {
    struct session *session;
    const struct launcher *launcher; /* its key names the node's socket */
    int marks_fd;
    char socket_name[96];
    int fd;
    struct message answer;
};

/* Finds or starts the node's sampler, whose answer may be MESSAGE_FAILURE. */
int rank_join(struct applicant *rank);

/* Takes what rank_join returned. After a failure, it has warned that the rank runs unmeasured. */
int rank_await_start(const struct applicant *rank, int joined, pid_t witness);

/* A command that lives on stays counted, and has to wait for the node's other ranks. */
void rank_leave(const struct applicant *rank, const struct child_end *end,
                const struct job_processes *job, bool lives_on);
