/* The writer's side of one pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "channel/mark_pool.h"

#define NO_NUMBER UINT32_MAX

/* Maps the pool's first bytes and wakes its sampler. Returns a negated errno; errno is kept. */
int pool_open(const char *address, size_t bytes, struct mark_pool **pool);
void pool_close(struct mark_pool *pool);

/* These give NO_NUMBER when the pool has no more. */
uint32_t pool_name_number(struct mark_pool *pool, const char *text);
uint32_t pool_new_stream(struct mark_pool *pool);

/* False if there is no room. */
bool pool_append(struct mark_pool *pool, uint32_t stream, uint32_t name, bool begins);

void pool_lose(struct mark_pool *pool, enum pool_loss cause, uint64_t count);
