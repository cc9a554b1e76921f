/* The part of a series that a run used, kept exactly beside its recordings. */
#pragma once

#include <stdio.h>

#include "format/series_file.h"

struct series_copy {
    struct factor_series file;
    int64_t from_unix_ns, to_unix_ns; /* the run's span */
};

void series_copy_write(const struct series_copy *copy, FILE *out);

/* Fails with open's errno, or -EINVAL if it is damaged; there are then no steps to clear. */
int series_copy_read(const char *path, struct series_copy *copy);
