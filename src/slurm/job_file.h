/*
 * A job's start and end. Only a Prolog is told all that a job holds on a node, and by a source that
 * the job's owner cannot touch, so that is kept in a file for the job's steps.
 */
#pragma once

#include "source/agent_link.h"

/* With the Prolog's or the Epilog's environment. Neither waits for the agent. */
void job_file_begin(const char *socket_path, uint32_t id, char *const *environment);
void job_file_end(const char *socket_path, uint32_t id, char *const *environment);

/* The lines to add to a step's requests. */
int job_file_read(const char *socket_path, uint32_t id, struct link_packet *lines);
