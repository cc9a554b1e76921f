/* A running dcgm-exporter's profiling metrics. Asking for them never holds the caller up. */
#pragma once

#include "source/gpu/profile.h"

struct dcgm;

/* Nothing is loaded or asked yet. NULL without memory. */
struct dcgm *dcgm_create(const char *url);
void dcgm_destroy(struct dcgm *dcgm);

/*
 * Sets the latest figures of a card or, with an instance of 0 or more, of that MIG slice of it, and
 * has newer ones fetched. Returns why there may be none.
 */
enum gpu_profiling dcgm_read(struct dcgm *dcgm, const char *card_uuid, long instance,
                             double figures[GPU_FIGURES]);
