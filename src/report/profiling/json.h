/* Profiles as JSON, in the one shape that reports and the server share. */
#pragma once

#include "analysis/profiling/profiling.h"
#include "report/json_build.h"

/* Puts "profilers", "host_count", "cpu", "io", "gpu" and "mounts". */
void profiling_put_summary(json_object *object, const struct prof_summary *summary);

/* Puts "cpu", "io", "gpus" and "mounts". */
void profiling_put_host(json_object *object, const struct profiling *host);
