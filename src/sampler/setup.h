/* From options to a sampler's configuration: the steps that jobwatt and the agent share. */
#pragma once

#include "base/config.h"
#include "channel/host_info.h"
#include "source/source.h"

/* Sets 1 << index for each source that the setting names; leaves the mask if it is unset. */
int setup_parse_sources(const struct source_ops *const *sources, const struct setting *setting,
                        uint64_t *mask, struct error *err);

/* -EINVAL if --sysfs or its like was given, and is no folder. */
int setup_check_root(const struct setting *setting, struct error *err);

/* With no name given, the host's own, without its domain. */
void setup_name_host(const char *given, struct host_info *host);

/* Large nodes have more sensors than the usual limit on open files allows. */
void setup_raise_file_limit(void);
