/*
 * Where one host's measurements go. The sampler, the reader of recordings and imported logs feed
 * a sink; the writer of recordings and the analysis are sinks. Calls come one at a time, and times
 * are on the host's monotonic clock.
 */
#pragma once

#include "channel/catalog.h"

#define MAX_SOURCES 64
/* So many ranks of one host are followed: their processes, and their marks. */
#define MAX_HOST_RANKS 1024

struct sample {
    unsigned source; /* below MAX_SOURCES */
    const struct reading *readings;
};

/* The beginning or the end of one call of a code region. */
struct mark {
    int64_t time_ns;
    uint32_t name;   /* as declared to the sink; two numbers may have the same text */
    uint32_t thread; /* unique on the host; a thread's marks come in order */
    uint32_t rank;
    bool begins;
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

    /* These three are NULL in a sink that has no use for regions. Names count up from 0. */
    void (*region_name)(void *self, uint32_t name, const char *text);
    /* After the start. Marks may come before or after the samples around them, and after the stop.
     */
    void (*marks)(void *self, const struct mark *marks, size_t count);
    /* So many marks were made and not kept; the reason completes "... were lost because ". */
    void (*marks_lost)(void *self, uint64_t count, const char *reason);
};

/* For a sink that has no use for the start or the stop. */
static inline void sink_ignore_time(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
}
