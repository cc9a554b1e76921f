/* What "run" and "sensors" share: from the options to a sampler's configuration. */
#pragma once

#include "channel/host_info.h"
#include "cli/options.h"
#include "sampler/sampler.h"
#include "sampler/setup.h"

/* The sampler's threads point into it, so it stays where it is. */
struct sampling {
    struct source_context context;
    struct sampler_config config; /* all but the sink */
    bool snapshots;               /* --net full */
};

/* Checks the options, and describes the host. -EINVAL for a usage error. */
int sampling_prepare(const struct config *config, struct sampling *sampling, struct host_info *host,
                     struct error *err);
