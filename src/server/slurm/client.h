/* Runs one of Slurm's programs, without a shell and within limits. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

#define CLIENT_MOST_BYTES (128 << 20)

/*
 * It prints times as Unix seconds, and reads them as UTC. The caller frees *output. -ETIMEDOUT and
 * -EFBIG tell which limit it passed; a status other than 0 is a failure too.
 */
int client_run(const char *const *argv, double timeout_s, const atomic_bool *stopping,
               char **output, struct error *err);
