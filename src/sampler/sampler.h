/*
 * Reads sources on absolute deadlines, on threads of its own, and passes the readings to a sink.
 * No call here waits for a source longer than a stated time.
 */
#pragma once

#include "base/clock.h"
#include "channel/sink.h"
#include "source/source.h"

struct sampler_config {
    const struct source_ops *const *sources; /* ends with NULL; a source's index is its number */
    uint64_t excluded;                       /* 1 << number */
    const struct source_context *context;
    const struct clock *clock;
    struct sink sink;
    int64_t period_ns;
    int64_t poll_period_ns; /* for sources that watch for peaks */
};

struct sampler;

/* Starts opening the sources. Signals that the threads should not take are blocked beforehand. */
int sampler_create(const struct sampler_config *config, struct sampler **result, struct error *err);

/*
 * Waits up to patience_ns for the sources to open and give a first reading, and starts the ticks.
 * Slower sources join when they are ready. Returns the time of the start.
 */
int64_t sampler_start(struct sampler *sampler, int64_t patience_ns);

/* Has these sources (1 << number) read at once, besides their ticks. Does not wait. */
void sampler_ask(struct sampler *sampler, uint64_t sources);

/* Call now and then: if a source has hung, those that shared its thread move to a new one. */
void sampler_watch(struct sampler *sampler);

/* Closes one of its sources that has its own thread, unless a reading outlasts patience_ns. */
void sampler_close(struct sampler *sampler, const struct source_ops *ops, int64_t patience_ns);

/* Marks the end, waits up to patience_ns for last readings, and never calls the sink again. */
void sampler_stop(struct sampler *sampler, int64_t end_ns, int64_t patience_ns);

/* After sampler_stop. While a source hangs, its thread, the context and this memory stay in use. */
void sampler_destroy(struct sampler *sampler);

/*
 * For a handler of SIGSEGV and its like. If the calling thread is inside a source, it sleeps for
 * ever, as a hung source would; otherwise this returns.
 */
void sampler_park_if_in_source(void);

/*
 * Takes the marks of a pool, made by any process, until the stop. The caller keeps fd, and may
 * close it. For the thread that starts and stops the sampler, before or after the start.
 */
int sampler_add_marks(struct sampler *sampler, int fd, unsigned rank);

/* Makes the call while no other thread is in the sink. */
void sampler_with_sink(struct sampler *sampler, void (*call)(void *), void *argument);
