/* Region marks, from the shared memory that libjobwatt writes to a sink. */
#pragma once

#include <stdbool.h>

#include "channel/mark_pool.h"
#include "channel/sink.h"

/*
 * Makes the shared memory for one command. Returns a descriptor, closed on exec, that this process
 * keeps open while the command runs, and the value for MARKS_VARIABLE.
 */
int mark_pool_create(char address[MARKS_ADDRESS_BYTES]);

/* Whether any process has opened the pool to mark. */
bool mark_pool_is_used(int fd);
