/* What the socket tells of the node and of jobs, and to whom. */
#pragma once

#include <sys/socket.h>

#include "agent/books/books.h"

/* Root, or the agent's own user. */
bool answers_trust(const struct ucred *peer);

/* A question as the books can answer it later, once they are fresh. */
struct question {
    bool of_node;
    char job_id[LEDGER_ID_BYTES], step_id[24];
    bool of_slurm; /* from the plugin in a step of this attempt */
    uint64_t restart;
};

/* NULL if the peer may have an answer; else the reason why not. */
const char *answers_admit(const struct books *books, const struct ucred *peer,
                          const struct link_packet *request, struct question *question);

void answers_give(const struct books *books, const struct ucred *peer,
                  const struct question *question, struct link_packet *answer);

/* For Slurm's plugin where no agent runs: the step's GPUs, and all else of the whole node. */
void answers_give_alone(const struct books *books, const struct question *question,
                        struct link_packet *answer);

/* With a reason, it is a refusal. */
void answers_conclude(struct link_packet *answer, const char *reason);
