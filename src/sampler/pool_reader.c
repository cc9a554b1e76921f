#include "sampler/pool_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

/* Chunks past these are in use only during a backlog, and go back to the system afterwards. */
#define KEPT_CHUNKS 64
#define STREAMS_PER_BLOCK 256
#define MAX_HOLES 4096

/* A slot that is reserved and not yet filled: its writer is interrupted, or dead. */
struct hole {
    uint16_t chunk, slot;
};

struct pool_reader {
    struct mark_pool *pool;
    struct mark_outlet *outlet;
    unsigned rank;
    int64_t now_ns;
    uint64_t lost[POOL_LOSSES], spoilt;
    uint32_t *blocks; /* for each block of streams, its first thread number + 1 */
    size_t block_count;
    struct hole *holes;
    size_t hole_count;
    uint64_t read[POOL_TRACKS]; /* the heads, as far as they have been read */
    uint32_t names[POOL_NAMES]; /* the sink's number + 1 */
};

static const char *const loss_reasons[POOL_LOSSES] = {
    [LOSS_FULL] = "they came faster than they could be saved",
    [LOSS_NAMES] = "a command can have at most 4096 region names",
    [LOSS_STREAMS] = "a command can have at most 268 million threads and tasks",
    [LOSS_UNREACHED] = "the program had no file descriptor to spare",
    [LOSS_UNMAPPED] = "the program had no address space to spare; see ulimit -v",
};

struct pool_reader *pool_reader_create(struct mark_pool *pool, unsigned rank,
                                       struct mark_outlet *outlet)
{
    struct pool_reader *reader = calloc(1, sizeof *reader);
    if (reader) {
        reader->pool = pool;
        reader->rank = rank;
        reader->outlet = outlet;
    }
    return reader;
}

void pool_reader_destroy(struct pool_reader *reader)
{
    if (!reader)
        return;
    free(reader->blocks);
    free(reader->holes);
    free(reader);
}

static void flush(struct mark_outlet *outlet)
{
    if (!outlet->count)
        return;
    pthread_mutex_lock(outlet->sink_mutex);
    outlet->sink->marks(outlet->sink->self, outlet->marks, outlet->count);
    pthread_mutex_unlock(outlet->sink_mutex);
    outlet->count = 0;
}

void outlet_lose(struct mark_outlet *outlet, uint64_t count, const char *reason)
{
    if (!count)
        return;
    pthread_mutex_lock(outlet->sink_mutex);
    outlet->sink->marks_lost(outlet->sink->self, count, reason);
    pthread_mutex_unlock(outlet->sink_mutex);
}

static bool declare_name(struct pool_reader *reader, uint32_t name)
{
    struct mark_outlet *outlet = reader->outlet;
    char raw[POOL_NAME_BYTES] = "", text[POOL_NAME_BYTES];
    memcpy(raw, reader->pool->names[name].text, sizeof raw - 1);
    if (!raw[0])
        return false;
    TEXT_COPY(text, raw);
    pthread_mutex_lock(outlet->sink_mutex);
    outlet->sink->region_name(outlet->sink->self, outlet->name_count, text);
    pthread_mutex_unlock(outlet->sink_mutex);
    reader->names[name] = ++outlet->name_count;
    return true;
}

static bool number_block(struct pool_reader *reader, uint32_t stream)
{
    size_t block = stream / STREAMS_PER_BLOCK;
    if (stream >= POOL_STREAMS || stream >= reader->pool->header.stream_count ||
        reader->outlet->thread_count > UINT32_MAX - 2 * STREAMS_PER_BLOCK)
        return false;
    while (block >= reader->block_count) {
        if (!ARRAY_ADD(reader->blocks, reader->block_count))
            return false;
    }
    reader->blocks[block] = reader->outlet->thread_count + 1;
    reader->outlet->thread_count += STREAMS_PER_BLOCK;
    return true;
}

/* False if the slot is not filled yet. */
static inline bool take_slot(struct pool_reader *reader, const volatile struct pool_slot *slot)
{
    uint32_t tag = atomic_load_explicit(&slot->tag, memory_order_acquire);
    if (!tag)
        return false;
    int64_t time_ns = slot->time_ns;
    uint32_t stream = slot->stream, name = tag >> 2, block = stream / STREAMS_PER_BLOCK;
    if (!(tag & TAG_FILLED) || name >= POOL_NAMES || time_ns <= 0 || time_ns > reader->now_ns ||
        !(reader->names[name] || declare_name(reader, name)) ||
        !((block < reader->block_count && reader->blocks[block]) || number_block(reader, stream))) {
        reader->spoilt++;
        return true;
    }
    struct mark_outlet *outlet = reader->outlet;
    outlet->marks[outlet->count++] = (struct mark){
        .time_ns = time_ns,
        .name = reader->names[name] - 1,
        .thread = reader->blocks[block] - 1 + stream % STREAMS_PER_BLOCK,
        .rank = reader->rank,
        .begins = tag & TAG_BEGINS,
    };
    if (outlet->count == OUTLET_MARKS)
        flush(outlet);
    return true;
}

static void take_slots(struct pool_reader *reader, uint32_t chunk, uint32_t from, uint32_t to)
{
    for (uint32_t slot = from; slot < to; slot++) {
        if (take_slot(reader, &reader->pool->chunks[chunk][slot]))
            continue;
        struct hole *hole =
            reader->hole_count < MAX_HOLES ? ARRAY_ADD(reader->holes, reader->hole_count) : NULL;
        if (hole)
            *hole = (struct hole){(uint16_t)chunk, (uint16_t)slot};
        else
            reader->spoilt++;
    }
}

/* For a chunk that no track is on. One with a hole stays taken, since its writer may yet return. */
static void release(struct pool_reader *reader, uint32_t chunk)
{
    for (size_t i = 0; i < reader->hole_count; i++) {
        if (reader->holes[i].chunk == chunk)
            return;
    }
    void *slots = reader->pool->chunks[chunk];
    size_t bytes = sizeof reader->pool->chunks[chunk];
    memset(slots, 0, bytes); /* in any case: qemu-user accepts the advice and does nothing */
    /* Where a page is larger than a chunk, neighbours share it. */
    if (chunk >= KEPT_CHUNKS && (size_t)getpagesize() <= bytes)
        madvise(slots, bytes, MADV_REMOVE);
    pool_free_chunk(reader->pool, chunk);
}

static size_t take_holes(struct pool_reader *reader)
{
    size_t before = reader->hole_count;
    for (size_t i = 0; i < reader->hole_count;) {
        struct hole hole = reader->holes[i];
        if (!take_slot(reader, &reader->pool->chunks[hole.chunk][hole.slot])) {
            i++;
            continue;
        }
        memmove(reader->holes + i, reader->holes + i + 1, (--reader->hole_count - i) * sizeof hole);
        bool current = false;
        for (size_t track = 0; track < POOL_TRACKS; track++)
            current |= reader->read[track] && head_chunk(reader->read[track]) == hole.chunk;
        if (!current)
            release(reader, hole.chunk);
    }
    return before - reader->hole_count;
}

static size_t take_track(struct pool_reader *reader, uint64_t *read, uint64_t head)
{
    /* The track's last head in each chunk, latest first, without the serial numbers. */
    uint32_t trail[POOL_CHUNKS + 1];
    uint32_t steps = head_serial(head) - head_serial(*read);
    uint64_t at = head;
    bool sound = steps <= POOL_CHUNKS;
    for (uint32_t i = 0; sound && i < steps; i++) {
        trail[i] = (uint32_t)at;
        at = atomic_load_explicit(&reader->pool->links[head_chunk(at)], memory_order_relaxed);
        sound = head_serial(at) == head_serial(head) - i - 1;
    }
    if (!sound || head_chunk(at) != head_chunk(*read) || head_used(at) < head_used(*read)) {
        reader->spoilt++;
        *read = head;
        return 0;
    }
    trail[steps] = (uint32_t)at;

    size_t count = 0;
    for (uint32_t i = steps + 1, from = head_used(*read); i--; from = 0) {
        if (i == steps && !*read)
            continue;
        take_slots(reader, head_chunk(trail[i]), from, head_used(trail[i]));
        count += head_used(trail[i]) - from;
        if (i)
            release(reader, head_chunk(trail[i]));
    }
    *read = head;
    return count;
}

size_t pool_reader_drain(struct pool_reader *reader, bool last)
{
    struct mark_pool *pool = reader->pool;
    /*
     * Heads come first. A stream fills each slot before it reserves the next, so whatever it has
     * below these heads is then seen in order, holes included.
     */
    uint64_t heads[POOL_TRACKS];
    uint32_t tracks = pool->header.stream_count;
    tracks = tracks < POOL_TRACKS ? tracks : POOL_TRACKS;
    for (uint32_t i = 0; i < tracks; i++)
        heads[i] = pool->tracks[i].head;
    reader->now_ns = clock_monotonic_ns() + NS_PER_S;

    size_t count = take_holes(reader);
    for (uint32_t i = 0; i < tracks; i++) {
        if (heads[i] != reader->read[i])
            count += take_track(reader, &reader->read[i], heads[i]);
    }
    flush(reader->outlet);

    for (size_t i = 0; i < POOL_LOSSES; i++) {
        uint64_t lost = pool->header.lost[i];
        if (lost > reader->lost[i]) {
            outlet_lose(reader->outlet, lost - reader->lost[i], loss_reasons[i]);
            reader->lost[i] = lost;
        }
    }
    outlet_lose(reader->outlet, reader->spoilt, "the program overwrote the memory that held them");
    reader->spoilt = 0;
    if (last)
        outlet_lose(reader->outlet, reader->hole_count, "the program ended while making them");
    return count;
}
