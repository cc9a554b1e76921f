/* The server's log: one line on standard error, which the service manager keeps and dates. */
#pragma once

#include "base/error.h"

/* Any thread may call it. */
void server_log(const char *format, ...) PRINTF_LIKE(1, 2);
