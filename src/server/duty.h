/* Of servers that share a database, one runs each task, and tells the others how it fares. */
#pragma once

#include "server/site.h"

#define DUTY_PERIOD_S 1 /* between two claims */

/* Whether this server is to run the task. Reads the status that the last run anywhere has left. */
bool duty_claim(struct store *store, struct task_status *status);
/* Before a run, in which the database may hear nothing for long. False if the task is lost. */
bool duty_begin(struct store *store, const struct task_status *status);
void duty_publish(struct store *store, const struct task_status *status);
