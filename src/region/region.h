/*
 * Marks for language bindings, which link jobwatt_region_static. Nothing here allocates, blocks or
 * changes errno. Marks go to the pool that the environment names, and to each attached one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGION_TARGETS 4 /* the environment's pool, and three more */

/* Zero it and set text, which outlives it and never changes. It is looked up once for each pool. */
struct region_name {
    const char *text;
    _Atomic uint64_t known[REGION_TARGETS];
};

/*
 * A sequence of nested calls: a thread, a task or a generator. It starts zeroed, needs no release,
 * and is used by one thread at a time. Once its calls have ended it can serve another task.
 */
struct region_stream {
    uint32_t depth;
    struct region_stream_part {
        uint32_t epoch, number;
        uint32_t inherited;    /* calls that were open before this pool or process knew it */
        uint32_t dropped_from; /* as dropped, for all calls from this depth on; 0 for none */
        uint64_t dropped;      /* a bit for each open call whose beginning found no room */
    } parts[REGION_TARGETS];
};

/* A NULL stream is the calling thread's. An end whose beginning preceded a fork is left out. */
void region_begin(struct region_name *name, struct region_stream *stream);
void region_end(struct region_name *name, struct region_stream *stream);

/* Whether marks go anywhere now. */
bool region_is_active(void);

/*
 * Adds the pool at an address, or takes it away. No other thread may be marking meanwhile.
 * Fails with a negated errno; -EBUSY if three are attached already.
 */
int region_attach(const char *address);
void region_detach(const char *address);

/* A mark that pairs with those of its name from any process. 0 also outside a run. */
int region_mark_shared(const char *text, bool begins);
