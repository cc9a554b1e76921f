/* The agent's log: one line on standard error, which the service manager keeps and dates. */
#pragma once

#include "base/error.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says nothing if the same line was logged lately. Any thread may call either. */
void log_once(const char *format, ...) PRINTF_LIKE(1, 2);
