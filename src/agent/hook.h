/* What the scheduler tells of jobs and steps, and the notes left for an agent that was away. */
#pragma once

#include "agent/answers.h"

/* Never takes long. A failure is described, and is not the job's concern. */
int hook_run(const char *socket_path, const char *verb, struct error *err);

/* For the agent: makes the folder beside its socket. A descriptor, or a negated errno. */
int hook_open_notes(const char *socket_path);

/* Hands the notes to the books, oldest first, and removes them. Returns how many there were. */
size_t hook_take_notes(int notes_fd, struct books *books);

/* Hands a request to the books, with the time at which it was made if that is long past. */
int hook_deliver(const struct link_packet *request, struct books *books, bool is_note);

bool hook_is_of_step(const struct link_packet *request);

/* NULL, or the reason for a refusal. With news, the books need a tick before they can answer. */
const char *hook_take_step(const struct link_packet *request, struct books *books,
                           struct question *question, bool *has_news);
