/* Region marks, from the shared memory that libjobwatt writes to a sink. */
#pragma once

#include "channel/sink.h"

/* Tells libjobwatt, in the command's environment, where the shared memory is. */
#define MARKS_VARIABLE "JOBWATT_MARKS"
#define MARKS_ADDRESS_BYTES 64

/*
 * Makes the shared memory for one command. Returns a descriptor, closed on exec, that this process
 * keeps open while the command runs, and the variable's value.
 */
int mark_pool_create(char address[MARKS_ADDRESS_BYTES]);
