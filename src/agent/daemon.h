/* The agent itself: its start, its main loop and its end. */
#pragma once

#include "base/config.h"

/* Returns 0 after SIGTERM or SIGINT, -EINVAL for a usage error, or another failure to start. */
int daemon_run(const struct config *config, struct error *err);
