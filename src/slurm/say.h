/* A line in slurmd's log, and never in a job's output. The plugin has the function. */
#pragma once

#include "base/error.h"

void say(const char *format, ...) PRINTF_LIKE(1, 2);
