/*
 * Where one host's measurements go. The sampler, the reader of recordings and imported logs feed
 * a sink; the writer of recordings and the analysis are sinks. Calls come one at a time, and times
 * are on the host's monotonic clock.
 */
#pragma once

#include "channel/catalog.h"

#define MAX_SOURCES 64

struct sample {
    unsigned source; /* below MAX_SOURCES */
    const struct reading *readings;
};

struct sink {
    void *self;
    /* Before the source's first sample, which may be after the start. Only lent for the call. */
    void (*source)(void *self, unsigned source, const struct catalog *catalog);
    /* Sources read together, in rising order of number. Some samples precede the start. */
    void (*samples)(void *self, int64_t time_ns, const struct sample *samples, size_t count);
    void (*start)(void *self, int64_t time_ns);
    /* The last samples follow it. */
    void (*stop)(void *self, int64_t time_ns);
};
