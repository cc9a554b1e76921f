#include "region/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool is_pool(const struct stat *status, uint64_t inode)
{
    return S_ISREG(status->st_mode) && status->st_ino == inode && status->st_nlink == 0 &&
           status->st_size == sizeof(struct mark_pool);
}

/* NULL, with errno. */
static void *map_place(unsigned pid, unsigned number, uint64_t inode, size_t bytes)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/fd/%u", pid, number);
    if (stat(path, &status) < 0)
        return NULL;
    /* An old address may lead to another process's file, which must not even be opened. */
    errno = ESTALE;
    int fd = is_pool(&status, inode) ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return NULL;
    void *memory = fstat(fd, &status) == 0 && is_pool(&status, inode)
                       ? mmap(NULL, bytes, PROT_NONE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    if (memory == MAP_FAILED)
        return NULL;
    /* Neither mlockall nor a core dump may make all of it resident. */
    munlock(memory, bytes);
    madvise(memory, bytes, MADV_DONTDUMP);
    if (mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0)
        return memory;
    munmap(memory, bytes);
    return NULL;
}

static void ring(struct pool_header *header)
{
    header->bell++;
    syscall(SYS_futex, &header->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void announce(struct pool_header *header)
{
    if (atomic_exchange(&header->attached, 1))
        return;
    ring(header);
    const struct pool_place *place = &header->bell_place;
    unsigned pid = place->pid;
    struct pool_header *other = pid ? map_place(pid, place->fd, place->inode, sizeof *other) : NULL;
    if (other) {
        ring(other);
        munmap(other, sizeof *other);
    }
}

int pool_open(const char *address, size_t bytes, struct mark_pool **pool)
{
    int saved = errno, rc = -EINVAL;
    unsigned version, pid, fd;
    unsigned long long inode;
    /* NOLINTNEXTLINE(cert-err34-c): a number that overflows leads to no pool */
    if (sscanf(address, POOL_ADDRESS_FORMAT, &version, &pid, &fd, &inode) == 4) {
        errno = EPROTO;
        *pool = version == POOL_VERSION ? map_place(pid, fd, inode, bytes) : NULL;
        rc = *pool ? 0 : errno > 0 ? -errno : -EIO;
        if (*pool)
            announce(&(*pool)->header);
    }
    errno = saved;
    return rc;
}

void pool_close(struct mark_pool *pool)
{
    munmap(pool, sizeof *pool);
}

uint32_t pool_new_stream(struct mark_pool *pool)
{
    if (pool->header.stream_count >= POOL_STREAMS)
        return NO_NUMBER;
    uint32_t number = pool->header.stream_count++;
    return number < POOL_STREAMS ? number : NO_NUMBER;
}

void pool_lose(struct mark_pool *pool, enum pool_loss cause, uint64_t count)
{
    atomic_fetch_add_explicit(&pool->header.lost[cause], count, memory_order_relaxed);
}

/* The lowest that is free, so that few pages are ever used. */
static uint32_t take_chunk(struct mark_pool *pool, uint32_t limit)
{
    if (pool->header.closed)
        return NO_NUMBER;
    for (uint32_t word = 0; word < limit / 64; word++) {
        uint64_t bits = atomic_load_explicit(&pool->taken[word], memory_order_relaxed);
        while (~bits) {
            if (atomic_compare_exchange_weak(&pool->taken[word], &bits, bits | (bits + 1)))
                return word * 64 + (uint32_t)__builtin_ctzll(~bits);
        }
    }
    return NO_NUMBER;
}

bool pool_append(struct mark_pool *pool, uint32_t stream, uint32_t name, bool begins)
{
    _Atomic uint64_t *track = &pool->tracks[stream % POOL_TRACKS].head;
    uint32_t limit = begins ? POOL_CHUNKS - POOL_END_CHUNKS : POOL_CHUNKS;
    uint64_t head = atomic_load_explicit(track, memory_order_acquire), next;
    struct timespec now;
    for (;;) {
        uint32_t fresh = NO_NUMBER;
        next = head + 1;
        if (!head || head_used(head) == CHUNK_SLOTS || head_chunk(head) >= limit) {
            if ((fresh = take_chunk(pool, limit)) == NO_NUMBER)
                return false;
            atomic_store_explicit(&pool->links[fresh], head, memory_order_relaxed);
            next = head_make(head_serial(head) + 1, fresh, 1);
        }
        /* Read anew at each try, so that a track is in order of time. */
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (atomic_compare_exchange_strong(track, &head, next))
            break;
        if (fresh != NO_NUMBER)
            pool_free_chunk(pool, fresh);
    }
    struct pool_slot *slot = &pool->chunks[head_chunk(next)][head_used(next) - 1];
    slot->time_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    slot->stream = stream;
    atomic_store_explicit(&slot->tag, name << 2 | (begins ? TAG_BEGINS : 0) | TAG_FILLED,
                          memory_order_release);
    return true;
}
