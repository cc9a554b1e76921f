/* What the gpu, cpu and io profilers found of a job. */
#pragma once

#include "client/client.h"

/* Adds "profile" to the job; null if the server is too old to have any. */
int job_ask_profile(struct client *client, const char *id, json_object *job);

void job_print_profile(json_object *job);
