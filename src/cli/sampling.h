/* What "run" and "sensors" share: from the options to a sampler's configuration. */
#pragma once

#include "channel/host_info.h"
#include "cli/options.h"
#include "sampler/sampler.h"
#include "sampler/setup.h"
#include "source/profile/command.h"

/* The sampler's threads point into it, so it stays where it is. */
struct sampling {
    struct source_context context;
    struct sampler_config config;                  /* all but the sink */
    bool snapshots;                                /* --net full */
    const struct source_ops *sources[MAX_SOURCES]; /* with the profilers', if there are any */
    struct command_counters counters;
};

/* Checks the options, and describes the host. -EINVAL for a usage error. */
int sampling_prepare(const struct config *config, struct sampling *sampling, struct host_info *host,
                     struct error *err);

/* The same, after the options that a report depends on. */
int sampling_prepare_run(const struct config *config, struct sampling *sampling,
                         struct host_info *host, struct reckoning *reckoning, struct error *err);

/* For a sampler that has a command: adds the profilers that were asked for. */
void sampling_add_profilers(struct sampling *sampling);
