/* A job's sampled stacks, from the server. */
#pragma once

#include "client/client.h"

/* Gives the job "stacks", with its heaviest functions; or null, if it has none. */
int job_ask_stacks(struct client *client, const char *id, json_object *job);

void job_print_stacks(json_object *job);

/* Asks for all the frames, and prints them folded. */
int job_fold_stacks(struct client *client, const char *id, json_object *job);
