/* The task that takes packed hours to the store of time series. Its state is the remote. */
#pragma once

#include "server/module.h"

int remote_send(void *state, struct task_run *run, struct error *err);
