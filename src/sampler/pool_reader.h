/* Takes the marks out of one pool. Whatever the pool holds, this stays in bounds and ends. */
#pragma once

#include <pthread.h>

#include "sampler/marks.h"

#define OUTLET_MARKS 1024

/* Shared by a host's pools, whose names and streams it numbers. */
struct mark_outlet {
    const struct sink *sink;
    pthread_mutex_t *sink_mutex;
    uint32_t name_count, thread_count;
    size_t count;
    struct mark marks[OUTLET_MARKS];
};

struct pool_reader;

struct pool_reader *pool_reader_create(struct mark_pool *pool, unsigned rank,
                                       struct mark_outlet *outlet);
void pool_reader_destroy(struct pool_reader *reader);

/* Returns how many marks there were. At the last call, those still half made count as lost. */
size_t pool_reader_drain(struct pool_reader *reader, bool last);

void outlet_lose(struct mark_outlet *outlet, uint64_t count, const char *reason);
