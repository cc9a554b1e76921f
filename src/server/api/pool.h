/* Threads, each with its own connection to the store, that take work from one queue. */
#pragma once

#include "server/store/store.h"

#define POOL_MOST_BATCH 256

struct pool;

struct pool_plan {
    size_t threads;
    size_t batch;        /* how many waiting items a thread takes at once; 1 if there are several */
    size_t most_waiting; /* more are refused */
    void (*work)(void *self, struct store *store, void **items, size_t count);
    void *self;
};

/* Destroy the pool even after a failure. */
int pool_create(const struct pool_plan *plan, const char *folder, struct pool **created,
                struct error *err);

/* False if the queue is full or closed. */
bool pool_offer(struct pool *pool, void *item);

/* Takes no more, and returns once all that waits is done. */
void pool_close(struct pool *pool);
void pool_destroy(struct pool *pool);
