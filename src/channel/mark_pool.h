/*
 * The shared memory between libjobwatt and the sampler. All zeros is an empty pool, so that no page
 * is touched until a process marks. Nobody holds a lock: any writer may be killed at any point.
 *
 * A stream of marks belongs to one track, a log of chunks. A writer reserves a slot by moving the
 * track's head, fills it, and sets its tag last. The sampler zeroes and frees chunks it has read.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Holds the pool's address, in the command's environment. */
#define MARKS_VARIABLE "JOBWATT_MARKS"
#define MARKS_ADDRESS_BYTES 64
/* The layout's version, and the process, descriptor and inode that lead to it through /proc. */
#define POOL_ADDRESS_FORMAT "%u:%u:%u:%llu"
#define POOL_VERSION 1U

#define POOL_TRACKS 256
#define POOL_NAMES 4096
#define POOL_NAME_BYTES 200
#define POOL_STREAMS (1U << 28)
#define POOL_CHUNKS 8192
#define POOL_END_CHUNKS 512 /* the last, kept for the ends of calls that have begun */
#define CHUNK_SLOTS 1024

enum pool_loss {
    LOSS_FULL,
    LOSS_NAMES,
    LOSS_STREAMS,
    LOSS_UNREACHED,
    LOSS_UNMAPPED,
    POOL_LOSSES
};

struct pool_place {
    _Atomic uint32_t pid; /* 0 for none; set last */
    uint32_t fd;
    uint64_t inode;
};

struct pool_header {
    _Atomic uint32_t attached, closed;
    _Atomic uint32_t bell;        /* a futex, raised by each process that attaches */
    struct pool_place bell_place; /* a sampler with many pools listens to one pool's bell */
    _Atomic uint32_t stream_count, name_count;
    _Alignas(64) _Atomic uint64_t lost[POOL_LOSSES];
};

struct pool_name {
    _Atomic uint32_t shared_stream; /* its number + 1 */
    char text[POOL_NAME_BYTES];
};

struct pool_slot {
    int64_t time_ns;
    uint32_t stream;
    _Atomic uint32_t tag; /* name << 2 | TAG_BEGINS | TAG_FILLED */
};

#define TAG_FILLED 1U
#define TAG_BEGINS 2U

struct mark_pool {
    struct pool_header header;
    _Alignas(64) _Atomic uint64_t taken[POOL_CHUNKS / 64];
    struct {
        _Alignas(128) _Atomic uint64_t head;
    } tracks[POOL_TRACKS];
    _Atomic uint64_t links[POOL_CHUNKS];         /* the track's last head before this chunk */
    _Atomic uint32_t name_index[2 * POOL_NAMES]; /* by hash: a name's number + 1 */
    struct pool_name names[POOL_NAMES];
    _Alignas(4096) struct pool_slot chunks[POOL_CHUNKS][CHUNK_SLOTS];
};

/* A head: how many chunks the track has had, the latest of them, and its reserved slots. */
static inline uint64_t head_make(uint32_t serial, uint32_t chunk, uint32_t used)
{
    return (uint64_t)serial << 32 | chunk << 16 | used;
}

static inline uint32_t head_serial(uint64_t head)
{
    return (uint32_t)(head >> 32);
}

static inline uint32_t head_chunk(uint64_t head)
{
    return (uint32_t)(head >> 16) % POOL_CHUNKS;
}

static inline uint32_t head_used(uint64_t head)
{
    return (uint16_t)head < CHUNK_SLOTS ? (uint16_t)head : CHUNK_SLOTS;
}

static inline void pool_free_chunk(struct mark_pool *pool, uint32_t chunk)
{
    atomic_fetch_and(&pool->taken[chunk / 64], ~(UINT64_C(1) << chunk % 64));
}
