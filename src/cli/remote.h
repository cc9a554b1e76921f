/* What needs a server is done by jobwatt-client, so that jobwatt itself loads no libcurl. */
#pragma once

#include "base/config.h"
#include "report/report.h"

bool remote_has_command(const char *name);
void remote_print_commands(void);

/* Becomes the client. Returns an exit status only if it cannot. */
int remote_exec(char **argv);

/* If a server is set. Takes three seconds at most, and a failure is only a warning. */
void remote_upload(const struct config *config, const struct report *report, bool print);
