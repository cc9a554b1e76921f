/* One host's recordings, held whole, and laid on the one set of times that perun's sensors share.
 */
#pragma once

#include "analysis/regions/calls.h"
#include "cli/load/list.h"

struct source_readings {
    struct catalog catalog;
    int64_t *times_ns;
    uint64_t *raws; /* a row for each time */
    size_t count, capacity;
};

struct readings {
    struct source_readings sources[MAX_SOURCES];
    struct calls calls;
    struct window window;
    int64_t *grid_ns; /* from the window's start to its end; no two are alike as float32 seconds */
    size_t count;
    int64_t period_ns;
    bool out_of_memory;
};

/* `host` is their analysis, which sets the window. Clear them even after a failure. */
int readings_load(struct readings *readings, const struct listed_recording *own, size_t annex_count,
                  const struct host_result *host, struct error *err);
void readings_clear(struct readings *readings);

static inline double readings_seconds(const struct readings *readings, size_t i)
{
    return (double)(readings->grid_ns[i] - readings->window.from_ns) / 1e9;
}

/*
 * Each adds a channel's figure at each time of the grid to `sums`, in its metric's unit, and is
 * false if it has none. A counter or a power gives the amount since the start, with gaps bridged as
 * in the report; a gauge gives its value.
 */
bool readings_add_amounts(struct readings *readings, const struct source_readings *source,
                          size_t channel, double *sums);
bool readings_add_levels(const struct readings *readings, const struct source_readings *source,
                         size_t channel, double *sums);

/* A counter's first valid reading, in its metric's unit; 0 for other channels. */
uint64_t readings_origin(const struct source_readings *source, size_t channel);
