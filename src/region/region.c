#include "region/region.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "jobwatt.h"
#include "region/pool.h"

#define TRACKED_DEPTH 64
#define HINT_BITS 10

/* An epoch stands for one pool in one process. Numbers from another epoch are void. */
static struct target {
    struct mark_pool *_Atomic pool;
    _Atomic uint32_t epoch;
    char address[MARKS_ADDRESS_BYTES];
} targets[REGION_TARGETS];

static _Atomic uint32_t last_epoch;
static _Atomic bool environment_settled, watching_forks;
static _Atomic uint64_t unreached;
static struct mark_pool *_Atomic header_only; /* to count losses where the whole does not fit */
static _Thread_local struct region_stream thread_stream;

/* By a text's address, the number + 1 that it last had. The text may have changed since. */
static _Atomic uint16_t hints[1 << HINT_BITS];

static void after_fork(void)
{
    for (size_t i = 0; i < REGION_TARGETS; i++)
        targets[i].epoch = ++last_epoch;
    unreached = 0;
}

static void watch_forks(void)
{
    int saved = errno;
    if (!atomic_exchange(&watching_forks, true))
        pthread_atfork(NULL, NULL, after_fork);
    errno = saved;
}

/* Threads that come together each map the pool, so that none waits. */
__attribute__((cold)) static int settle_environment(void)
{
    const char *address = secure_getenv(MARKS_VARIABLE);
    struct mark_pool *pool = NULL, *none = NULL;
    int rc = address && *address ? pool_open(address, sizeof *pool, &pool) : 0;
    if (pool) {
        watch_forks();
        atomic_compare_exchange_strong(&targets[0].epoch, &(uint32_t){0}, ++last_epoch);
        if (atomic_compare_exchange_strong(&targets[0].pool, &none, pool))
            strncpy(targets[0].address, address, MARKS_ADDRESS_BYTES - 1);
        else
            pool_close(pool);
        pool_lose(targets[0].pool, LOSS_UNREACHED, atomic_exchange(&unreached, 0));
    }
    if (rc == -ENOMEM && pool_open(address, sizeof pool->header, &pool) == 0)
        header_only = pool;
    /* A lack of descriptors may pass. */
    if (rc != -EMFILE && rc != -ENFILE)
        environment_settled = true;
    return rc;
}

static inline struct mark_pool *environment_pool(void)
{
    if (!environment_settled && settle_environment() < 0)
        unreached++;
    struct mark_pool *pool = targets[0].pool;
    if (!pool && header_only)
        pool_lose(header_only, LOSS_UNMAPPED, 1);
    return pool;
}

/* The stream's depth counts the calls around this one. */
static void mark(size_t target, struct region_stream *stream, uint32_t name, bool begins,
                 bool was_open)
{
    struct mark_pool *pool = targets[target].pool;
    struct region_stream_part *part = &stream->parts[target];
    uint32_t depth = stream->depth, epoch = targets[target].epoch;
    if (part->epoch != epoch)
        *part = (struct region_stream_part){epoch, pool_new_stream(pool), depth + was_open};
    if (depth < part->inherited) {
        part->inherited = depth;
        return;
    }
    uint64_t bit = depth < TRACKED_DEPTH ? UINT64_C(1) << depth : 0;
    bool dropped = (!begins && part->dropped & bit) || part->dropped_from;
    if (!begins) {
        part->dropped &= ~bit;
        part->dropped_from = depth > part->dropped_from ? part->dropped_from : 0;
    }
    if (name == NO_NUMBER || part->number == NO_NUMBER) {
        pool_lose(pool, name == NO_NUMBER ? LOSS_NAMES : LOSS_STREAMS, 1);
    } else if (dropped || !pool_append(pool, part->number, name, begins)) {
        pool_lose(pool, LOSS_FULL, 1);
        if (begins && bit)
            part->dropped |= bit;
        else if (begins && !dropped)
            part->dropped_from = depth;
    }
}

static inline bool leave(struct region_stream *stream, bool begins)
{
    bool was_open = !begins && stream->depth;
    stream->depth -= was_open;
    return was_open;
}

static void mark_text(struct mark_pool *pool, const char *text, bool begins)
{
    _Atomic uint16_t *hint =
        &hints[(uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
    uint32_t name = *hint - 1U;
    if (name == NO_NUMBER || !text || strncmp(text, pool->names[name].text, POOL_NAME_BYTES) != 0) {
        name = pool_name_number(pool, text);
        atomic_store_explicit(hint, (uint16_t)(name + 1), memory_order_release);
    }
    struct region_stream *stream = &thread_stream;
    mark(0, stream, name, begins, leave(stream, begins));
    stream->depth += begins;
}

void jobwatt_begin(const char *name)
{
    struct mark_pool *pool = environment_pool();
    if (pool)
        mark_text(pool, name, true);
}

void jobwatt_end(const char *name)
{
    struct mark_pool *pool = environment_pool();
    if (pool)
        mark_text(pool, name, false);
}

static void mark_everywhere(struct region_name *name, struct region_stream *stream, bool begins)
{
    environment_pool();
    bool was_open = leave(stream, begins);
    for (size_t i = 0; i < REGION_TARGETS; i++) {
        struct mark_pool *pool = targets[i].pool;
        if (!pool)
            continue;
        uint64_t known = name->known[i], epoch = targets[i].epoch;
        if (known >> 32 != epoch)
            name->known[i] = known = epoch << 32 | pool_name_number(pool, name->text);
        mark(i, stream, (uint32_t)known, begins, was_open);
    }
    stream->depth += begins;
}

void region_begin(struct region_name *name, struct region_stream *stream)
{
    mark_everywhere(name, stream ? stream : &thread_stream, true);
}

void region_end(struct region_name *name, struct region_stream *stream)
{
    mark_everywhere(name, stream ? stream : &thread_stream, false);
}

bool region_is_active(void)
{
    if (!environment_settled)
        settle_environment();
    bool active = false;
    for (size_t i = 0; i < REGION_TARGETS; i++)
        active |= targets[i].pool != NULL;
    return active;
}

static struct target *find_target(const char *address)
{
    for (struct target *target = targets; target < targets + REGION_TARGETS; target++) {
        if (target->pool && strcmp(target->address, address) == 0)
            return target;
    }
    return NULL;
}

int region_attach(const char *address)
{
    if (strlen(address) >= MARKS_ADDRESS_BYTES)
        return -EINVAL;
    region_is_active();
    if (find_target(address))
        return 0;
    struct target *target = targets + 1;
    while (target < targets + REGION_TARGETS && target->pool)
        target++;
    struct mark_pool *pool = NULL;
    int rc = target < targets + REGION_TARGETS ? pool_open(address, sizeof *pool, &pool) : -EBUSY;
    if (rc < 0)
        return rc;
    watch_forks();
    strncpy(target->address, address, MARKS_ADDRESS_BYTES - 1);
    target->epoch = ++last_epoch;
    target->pool = pool;
    return 0;
}

void region_detach(const char *address)
{
    struct target *target = find_target(address);
    if (target && target != targets)
        pool_close(atomic_exchange(&target->pool, NULL));
}

/* A stream for each name lets the regions of a script's background jobs overlap. */
int region_mark_shared(const char *text, bool begins)
{
    int rc = targets[0].pool ? 0 : settle_environment();
    struct mark_pool *pool = targets[0].pool;
    if (!pool)
        return rc;
    uint32_t name = pool_name_number(pool, text);
    if (name == NO_NUMBER) {
        pool_lose(pool, LOSS_NAMES, 1);
        return 0;
    }
    _Atomic uint32_t *stream = &pool->names[name].shared_stream;
    if (!*stream)
        atomic_compare_exchange_strong(stream, &(uint32_t){0}, pool_new_stream(pool) + 1);
    if (!*stream)
        pool_lose(pool, LOSS_STREAMS, 1);
    else if (!pool_append(pool, *stream - 1, name, begins))
        pool_lose(pool, LOSS_FULL, 1);
    return 0;
}
