/* The profilers, and the one rule by which a job's wishes and a site's policy switch them on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define PROFILER_VARIABLE "JOBWATT_PROFILE"
#define PROFILER_SOURCE "profile_" /* and its name: the source that tells how a profiler fared */
#define PROFILER_MAX_VARIABLES 16
#define PROFILER_NAME_BYTES 64

struct config;

/* A set of them has the bit 1 << profiler for each. */
enum profiler {
    PROFILER_GPU,
    PROFILER_CPU,
    PROFILER_STACKS,
    PROFILER_IO,
    PROFILER_COUNT
};

#define PROFILER_ALL ((1U << PROFILER_COUNT) - 1)

/* Of several hosts' states, the highest stands for the job. */
enum profiler_state {
    PROFILER_NOT_ASKED,
    PROFILER_FORBIDDEN, /* by the site, whether it was asked for or not */
    PROFILER_NOT_SUPPORTED,
    PROFILER_NOT_PERMITTED,
    PROFILER_ON,
    PROFILER_STATES
};

/* Each ends with NULL. */
extern const char *const profiler_names[PROFILER_COUNT + 1];
extern const char *const profiler_state_names[PROFILER_STATES + 1];

struct profiler_policy {
    unsigned forbidden, forced; /* no profiler is in both */
    struct {
        char name[PROFILER_NAME_BYTES];
        unsigned profilers;
    } variables[PROFILER_MAX_VARIABLES];
    size_t variable_count;
};

#define PROFILER_FORBID_HELP "profilers that no job may have"
#define PROFILER_FORCE_HELP "profilers that every job gets"
#define PROFILER_VARIABLES_HELP \
    "more variables that ask for profilers, as in \"CEEMS_ENABLE_PERF=cpu PROF=gpu,io\""

/* "gpu,io", "all" or "none". -EINVAL for another word; the known ones are in *set even then. */
int profiler_parse(const char *text, unsigned *set, struct error *err);

/* From the options at first, first + 1 and first + 2: forbid, force and variables. */
int profiler_policy_read(const struct config *config, size_t first, struct profiler_policy *policy,
                         struct error *err);

/* What one NAME=VALUE of a job's environment asks for. */
unsigned profiler_asked_by(const struct profiler_policy *policy, const char *entry);

/* The set to run. */
static inline unsigned profiler_choose(const struct profiler_policy *policy, unsigned asked)
{
    return (asked | policy->forced) & ~policy->forbidden;
}

/* Of a profiler that was chosen, from the result of opening it. */
enum profiler_state profiler_state_of(int rc);
