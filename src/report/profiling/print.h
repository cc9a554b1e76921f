/* Profiles as tables, for a run's report and for a job's. */
#pragma once

#include "analysis/profiling/profiling.h"
#include "report/markup.h"

#define PROFILING_MOST_GPUS 16

/* The GPUs' lines are named as they are to be shown. Without any, the summary's stands in. */
void profiling_print(const struct prof_summary *summary, const struct prof_line *gpus,
                     size_t gpu_count, enum markup markup, FILE *out);
