/* Requests that are kept, in a folder beside the socket, for an agent that is away. */
#pragma once

#include <dirent.h>

#include "source/agent_link.h"

/* A descriptor, or a negated errno. Only the agent makes the folder. */
int notes_open(const char *socket_path, bool makes);

/* Oldest first. Free the list with notes_free. */
int notes_list(int notes_fd, struct dirent ***entries);
void notes_free(struct dirent **entries, int count);

/* False where no agent has run, or if too many are kept. */
bool notes_leave(const char *socket_path, const struct link_packet *request);
