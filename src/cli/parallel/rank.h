/* "jobwatt run" as one rank of a parallel job. */
#pragma once

#include "cli/session.h"
#include "source/launcher.h"

/* Whether this is a rank of a launch of several. If so, the session gets the launch's names. */
bool rank_find_launcher(struct session *session, struct launcher *launcher);

/* Runs the command and ends as it did. Returns an exit status only if it was not started. */
int rank_run(struct session *session, const struct launcher *launcher, char **argv);
