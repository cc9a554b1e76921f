/* A running dcgm-exporter's profiling metrics. Asking for them never holds the caller up. */
#pragma once

#include "source/gpu/profile.h"

struct dcgm;

/* One device's, zeroed each time that its profiling begins. */
struct dcgm_view {
    int64_t since_ns, first_ns;
    double first[GPU_FIGURES];
    bool has_renewed;
};

/* Nothing is loaded or asked yet. NULL without memory. */
struct dcgm *dcgm_create(const char *url);
void dcgm_destroy(struct dcgm *dcgm);

/*
 * Sets the latest figures of a card or, with an instance of 0 or more, of that MIG slice of it, and
 * has newer ones fetched. Sets none that are from before the view began. Returns why there may be
 * none.
 */
enum gpu_profiling dcgm_read(struct dcgm *dcgm, struct dcgm_view *view, const char *card_uuid,
                             long instance, double figures[GPU_FIGURES]);
