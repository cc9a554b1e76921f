/* Steps that Slurm's plugin tells of. They need no cgroup, and last while the plugin is heard. */
#pragma once

#include "agent/books/interval.h"

static inline bool steps_is_numbered(const char *id)
{
    return id[0] >= '0' && id[0] <= '9';
}

struct job_step *steps_find(const struct job *job, const char *id);

/* The step's plugin is still there. False if the books need a notice to know of the step. */
bool steps_hear(struct job *job, const char *id);

/* True if the job is over with that: its extern step and all others have ended. */
bool steps_take_notice(struct job *job, const struct interval *interval,
                       const struct notice *notice);
