/* The processes that sample a node for a parallel job. Each ends when its work is done. */
#pragma once

#include "cli/session.h"
#include "source/launcher.h"

/* Samples from when the node's ranks are ready until the last has ended. Rank 0's node reports. */
_Noreturn void node_serve(struct session *session, const struct launcher *launcher, int listener);

/* Samples the GPUs that this process can see, for as long as the node's sampler says. */
_Noreturn void annex_serve(struct session *session, int socket);

/*
 * Once this host's recording is complete: says so in the folder, for so many ranks. Rank 0's host
 * then waits for the others, less long after a failure or once `socket` closes, and reports.
 */
void node_conclude(struct session *session, unsigned ranks, bool has_rank_0, bool failed,
                   int socket);
