/* The stacks that lie beside a recording. */
#pragma once

#include <limits.h>

#include "cli/load/load.h"

bool stacks_path(const char *recording_path, char path[PATH_MAX]);

/* If so, the host's analysis has to give the energy to weigh them with. The path may be NULL. */
bool stacks_exist(const char *recording_path);

/*
 * Adds the host's stacks to the report's. offset_ns turns the recording's clock into Unix time.
 * Fails only for want of memory.
 */
int stacks_load(const char *recording_path, const struct load_request *request, int64_t offset_ns,
                struct host_result *host, struct report *report);

/* Warns if the stacks are of only some of the hosts. */
void stacks_conclude(struct report *report);
