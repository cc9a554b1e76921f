/* Whether two processes on a node are given the same GPUs, without asking a driver. */
#pragma once

#include "source/source.h"

/* A hash of the variables that choose GPUs, and of the device files that may be opened. */
uint64_t gpu_view(const struct source_context *context);

/* 1 << number for each source in source_list that measures GPUs only. */
uint64_t gpu_source_mask(void);
