/* The sampler's insides. A lane is a thread with the sources that it reads. */
#pragma once

#include "sampler/sampler.h"

enum slot_state {
    SLOT_UNOPENED,
    SLOT_OPEN,
    SLOT_CLOSED
};

struct slot {
    const struct source_ops *ops;
    struct lane *lane;
    enum slot_state state;
    void *source;
    struct reading *readings;
    size_t channel_count;
    bool has_meter;
    int64_t period_ns;
    int64_t due_ns;
    int64_t read_ns;   /* when it was last read */
    unsigned served;   /* the last request that it answered */
    unsigned serving;  /* how many the reading under way answers */
    unsigned failures; /* readings in a row without a valid value */
    unsigned slow;     /* readings in a row that held its lane up */
};

struct lane {
    struct sampler *sampler;
    pthread_t thread;
    struct wakeup wake;
    struct slot *inside; /* the source being called, with the mutex released */
    int64_t inside_since_ns;
    int64_t poll_due_ns;
    bool shared;
};

/* The mutex guards all of this but the sink, which may block on a disk and has its own. */
struct sampler {
    struct sampler_config config;
    pthread_mutex_t mutex, sink_mutex;
    struct wakeup progress;
    bool sink_closed;
    bool started, stopping, quitting;
    int64_t start_ns;
    unsigned request; /* raised to ask every source for a reading now */
    struct slot slots[MAX_SOURCES];
    size_t slot_count;
    struct lane lanes[MAX_SOURCES];
    size_t lane_count;
    struct drain *drain; /* the main thread's, from the first pool until the stop */
};

/* These need the mutex. A new lane reads whichever slots are then given to it. */
struct lane *lane_create(struct sampler *sampler, bool shared);
/* Leaves the lane with one source, and moves its others to a new lane. */
void lane_isolate(struct lane *lane, const struct slot *keep);

/* Tells the sink of a source that has no channels. Needs no mutex. */
void lane_announce_failure(struct sampler *sampler, const struct slot *slot,
                           enum source_state state, const char *reason);
