#include "sampler/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "sampler/pool_reader.h"

/* The pause aims at this many marks a pass, which fit in the chunks that stay in memory. */
#define MARKS_PER_PASS 16384
#define MIN_PAUSE_NS NS_PER_MS
#define MAX_PAUSE_NS (100 * NS_PER_MS)

struct drained_pool {
    struct pool_header *header;
    unsigned rank;
    /* A second mapping of the header, which grows into the whole once a process has attached. */
    void *grown;
    size_t grown_bytes;
    struct pool_reader *reader;
};

struct drain {
    pthread_t thread;
    _Atomic bool started, finishing;
    _Atomic size_t count;
    int first_fd; /* the first pool's bell serves them all */
    uint64_t first_inode;
    struct drained_pool *pools;
    struct mark_outlet outlet;
};

static bool open_reader(struct drain *drain, struct drained_pool *pool)
{
    size_t bytes = sizeof(struct mark_pool);
    if (pool->grown_bytes < bytes) {
        /* This needs no descriptor. Nor would an old size of 0, but qemu-user refuses that. */
        void *whole = mremap(pool->grown, pool->grown_bytes, bytes, MREMAP_MAYMOVE);
        if (whole == MAP_FAILED)
            return false;
        madvise(whole, bytes, MADV_DONTDUMP);
        madvise(whole, bytes, MADV_RANDOM);
        pool->grown = whole;
        pool->grown_bytes = bytes;
    }
    pool->reader = pool_reader_create(pool->grown, pool->rank, &drain->outlet);
    return pool->reader != NULL;
}

/* False if no pool has a process yet. */
static bool drain_all(struct drain *drain, bool last, size_t *marks)
{
    bool attached = false;
    for (size_t i = 0; i < drain->count; i++) {
        struct drained_pool *pool = &drain->pools[i];
        if (!pool->reader && !pool->header->attached)
            continue;
        attached = true;
        if (pool->reader || open_reader(drain, pool))
            *marks += pool_reader_drain(pool->reader, last);
        else if (last)
            outlet_lose(&drain->outlet, 1,
                        "jobwatt had no memory to read them, or to count the others of that rank");
    }
    return attached;
}

static void *drain_run(void *argument)
{
    struct drain *drain = argument;
    _Atomic uint32_t *bell = &drain->pools[0].header->bell;
    int64_t pause_ns = MIN_PAUSE_NS;
    for (uint32_t rung = *bell; !drain->finishing; rung = *bell) {
        size_t marks = 0;
        bool attached = drain->started && drain_all(drain, false, &marks);
        int64_t fitting_ns = pause_ns * MARKS_PER_PASS / (int64_t)(marks + 1);
        pause_ns = fitting_ns < 2 * pause_ns ? fitting_ns : 2 * pause_ns;
        pause_ns = pause_ns < MAX_PAUSE_NS ? pause_ns : MAX_PAUSE_NS;
        pause_ns = pause_ns > MIN_PAUSE_NS && attached ? pause_ns : MIN_PAUSE_NS;
        struct timespec pause = clock_timespec(pause_ns);
        if (marks < 4 * MARKS_PER_PASS)
            syscall(SYS_futex, bell, FUTEX_WAIT, rung, attached ? &pause : NULL, NULL, 0);
    }
    return NULL;
}

static void ring(struct drain *drain)
{
    _Atomic uint32_t *bell = &drain->pools[0].header->bell;
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

struct drain *drain_create(const struct sink *sink, pthread_mutex_t *sink_mutex)
{
    /* Not zeroed, so that the pages which a run does not need stay untouched. */
    struct drain *drain = malloc(sizeof *drain);
    if (!drain || !(drain->pools = malloc(MAX_HOST_RANKS * sizeof *drain->pools))) {
        free(drain);
        return NULL;
    }
    atomic_init(&drain->started, false);
    atomic_init(&drain->finishing, false);
    atomic_init(&drain->count, 0);
    drain->outlet.sink = sink;
    drain->outlet.sink_mutex = sink_mutex;
    drain->outlet.count = drain->outlet.name_count = drain->outlet.thread_count = 0;
    return drain;
}

static int start_thread(struct drain *drain, int fd, uint64_t inode)
{
    drain->first_inode = inode;
    if ((drain->first_fd = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
        return -errno;
    int rc = thread_start(&drain->thread, drain_run, drain);
    if (rc < 0)
        close(drain->first_fd);
    return rc;
}

int drain_add(struct drain *drain, int fd, unsigned rank)
{
    struct stat status;
    if (drain->count == MAX_HOST_RANKS)
        return -ENOSPC;
    if (fstat(fd, &status) < 0)
        return -errno;
    /* Reading a file that has shrunk would kill us. */
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || status.st_size != sizeof(struct mark_pool))
        return -EINVAL;
    struct pool_header *header =
        mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED)
        return -errno;
    void *second = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (second == MAP_FAILED) {
        munmap(header, sizeof *header);
        return -ENOMEM;
    }
    drain->pools[drain->count] = (struct drained_pool){header, rank, second, sizeof *header};
    if (drain->count++ == 0) {
        int rc = start_thread(drain, fd, status.st_ino);
        if (rc < 0) {
            drain->count = 0;
            munmap(second, sizeof *header);
            munmap(header, sizeof *header);
        }
        return rc;
    }
    header->bell_place.fd = (uint32_t)drain->first_fd;
    header->bell_place.inode = drain->first_inode;
    header->bell_place.pid = (uint32_t)getpid();
    if (header->attached)
        ring(drain);
    return 0;
}

static void ring_if_attached(struct drain *drain, size_t first)
{
    for (size_t i = first; i < drain->count; i++) {
        if (drain->pools[i].header->attached) {
            ring(drain);
            return;
        }
    }
}

void drain_start(struct drain *drain)
{
    if (!atomic_exchange(&drain->started, true))
        ring_if_attached(drain, 0);
}

void drain_watch(struct drain *drain)
{
    ring_if_attached(drain, 1);
}

void drain_halt(struct drain *drain)
{
    drain->finishing = true;
    if (drain->count)
        ring(drain);
}

void drain_finish(struct drain *drain)
{
    if (drain->count) {
        pthread_join(drain->thread, NULL);
        close(drain->first_fd);
    }
    /* Processes that outlive the run would otherwise fill their pool. */
    for (size_t i = 0; i < drain->count; i++)
        drain->pools[i].header->closed = 1;
    drain_all(drain, true, &(size_t){0});
    for (struct drained_pool *pool = drain->pools; pool < drain->pools + drain->count; pool++) {
        pool_reader_destroy(pool->reader);
        munmap(pool->grown, pool->grown_bytes);
        munmap(pool->header, sizeof *pool->header);
    }
    free(drain->pools);
    free(drain);
}
