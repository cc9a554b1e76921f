/*
 * Runs the books: the sampler's threads make the ticks, and one more thread writes to the disk.
 * Other threads look at the books between engine_lock and engine_unlock.
 */
#pragma once

#include "agent/courier.h"
#include "agent/plan.h"
#include "sampler/sampler.h"

struct engine {
    struct books *books;
    struct spool *spool;
    struct courier *courier; /* NULL without a server */
    struct sampler *sampler;
    int event_fd;       /* becomes readable after a tick or a write that was asked for */
    int64_t durable_ns; /* the books up to then are on disk */

    pthread_mutex_t mutex;
    const struct source_ops *sources[MAX_SOURCES];
    uint64_t excluded;
    unsigned beat;            /* the number of the source whose reading is the tick */
    uint64_t prompt, lagging; /* the sources that a tick waits for, unless they were late before */
    bool started, is_open;    /* the second: a tick has begun and waits for sources */
    int64_t beat_ns, beat_unix_ns, asked_ns;

    struct wakeup work;
    struct parcel parcel;
    int64_t lead_ns;       /* by which the next message goes early */
    char *message, *state; /* NULL unless they are being written */
    int64_t offered_ns;
};

/* Checks the options, and starts nothing. -EINVAL for a usage error. */
int engine_prepare(struct engine *engine, const struct config *config, struct error *err);

/* Takes up the saved state. The plan outlives the engine, which is never stopped. */
int engine_load(struct engine *engine, struct plan *plan, struct error *err);

/* Returns after the first tick. */
int engine_start(struct engine *engine, const struct config *config, struct plan *plan,
                 struct error *err);

static inline void engine_lock(struct engine *engine)
{
    pthread_mutex_lock(&engine->mutex);
}

static inline void engine_unlock(struct engine *engine)
{
    pthread_mutex_unlock(&engine->mutex);
}

/* The rest are called without the lock. This one asks for a tick now, and does not wait. */
void engine_ask(struct engine *engine);

/* Ends a tick that still waits for a source. */
void engine_hurry(struct engine *engine);

/* Takes a tick, and waits until it is on disk, or until the deadline. */
void engine_flush(struct engine *engine, int64_t deadline_ns);
