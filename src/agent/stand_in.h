/*
 * Reads the sources for Slurm's plugin where no agent answers. It is a process of its own, so that
 * a vendor's library that hangs, crashes or opens devices does so outside slurmd and slurmstepd.
 */
#pragma once

#include "base/config.h"

/* Answers the requests on standard input, a socket, until that is closed. It keeps nothing. */
int stand_in_run(struct config *config, struct error *err);
