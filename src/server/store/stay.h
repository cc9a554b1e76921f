/* When a job was on a node, and whether it was alone there. */
#pragma once

#include "server/store/jobs.h"

struct stay {
    int64_t from_s, to_s; /* at least a second apart */
    bool shared;          /* another job was there at some time between */
};

struct stay store_read_stay(struct store *store, const struct job *job, int64_t node);
