/* Follows a running job by reading its recordings again whenever they have grown. */
#pragma once

#include "cli/load/load.h"

/* Shows one report. Returns an exit status; a failure ends the watch. */
typedef int watch_show(const struct report *report, void *context);

/* Waits for the run to appear, and returns an exit status when it is over or has fallen silent. */
int watch_run(char *const *paths, size_t count, const struct load_request *request,
              watch_show *show, void *context);
