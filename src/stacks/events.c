#include "stacks/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "source/cpu_list.h"
#include "stacks/machine.h"

#define SMALLEST_RING_BYTES (128U << 10)
#define MOST_RING_BYTES (128U << 20) /* of all together, unless they are the smallest */
#define RING_US 600000               /* for how long a ring should have room */
#define CPU_SET_BYTES (EVENTS_MOST_CPUS / 8)

struct pending {
    int64_t time_ns;
    const struct ring *ring;
    uint64_t place;
};

static void allow_cpus(cpu_set_t *set, const char *list)
{
    for (unsigned first, last; cpu_list_next(&list, &first, &last);) {
        for (unsigned cpu = first; cpu <= last && cpu < EVENTS_MOST_CPUS; cpu++)
            CPU_SET_S(cpu, CPU_SET_BYTES, set);
    }
}

int events_init(struct events *events, uint64_t period_us, const char *cpus, int own_fd)
{
    events->period_us = period_us;
    events->sees_kernel = true;
    if (cpus) {
        allow_cpus(events->cpus, cpus);
    } else {
        /* A job can leave the CPUs that it was bound to, but not its cpuset; nor can we. */
        memset(events->cpus, 0xff, CPU_SET_BYTES);
        sched_setaffinity(0, CPU_SET_BYTES, events->cpus);
        sched_getaffinity(0, CPU_SET_BYTES, events->cpus);
    }
    if (!ARRAY_ADD(events->waits, events->wait_count))
        return -ENOMEM;
    events->waits[0] = (struct pollfd){own_fd, POLLIN};
    return 0;
}

static int open_event(struct perf_event_attr attributes, int target, int cpu, unsigned long flags)
{
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.disabled = attributes.exclude_hv = attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    long fd =
        syscall(SYS_perf_event_open, &attributes, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

/* Rings are locked memory, of which a user has an allowance for each CPU, and then the limit. */
static size_t ring_bytes(const struct events *events)
{
    uint64_t allowance_kib = 516, room = MOST_RING_BYTES;
    struct rlimit limit = {0};
    sysroot_read_u64(&sysroot_own, &allowance_kib, "/proc/sys/kernel/perf_event_mlock_kb");
    getrlimit(RLIMIT_MEMLOCK, &limit);
    uint64_t allowed = allowance_kib * 1024 * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    if (limit.rlim_cur < room && allowed + limit.rlim_cur < room)
        room = allowed + limit.rlim_cur;
    uint64_t cpus = (uint64_t)CPU_COUNT_S(CPU_SET_BYTES, events->cpus);
    size_t bytes = SMALLEST_RING_BYTES;
    while (bytes < RING_US / events->period_us * EVENTS_STACK_BYTES &&
           (2 * bytes + (size_t)getpagesize()) * cpus <= room)
        bytes *= 2;
    return bytes;
}

/* It belongs to an event of our own that counts nothing, and so outlives whatever is followed. */
static int open_ring(struct events *events, int cpu)
{
    struct ring *ring = &events->rings[cpu];
    struct perf_event_attr nothing = {.config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    int fd = open_event(nothing, 0, cpu, 0);
    if (fd < 0)
        return fd;
    void *page = MAP_FAILED;
    for (size_t bytes = ring_bytes(events); page == MAP_FAILED && bytes >= SMALLEST_RING_BYTES;
         bytes /= 2) {
        page = mmap(NULL, bytes + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        ring->bytes = bytes;
    }
    struct pollfd *wait = page == MAP_FAILED ? NULL : ARRAY_ADD(events->waits, events->wait_count);
    if (!wait) {
        close(fd);
        return -ENOBUFS;
    }
    *wait = (struct pollfd){fd, POLLIN};
    ring->fd = fd;
    ring->page = page;
    events->ring_end = cpu < events->ring_end ? events->ring_end : cpu + 1;
    return 0;
}

static int open_clock(struct events *events, int target, int cpu, unsigned long flags)
{
    struct perf_event_attr clock = {
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = events->period_us * 1000,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_MASK,
        .sample_stack_user = EVENTS_STACK_BYTES,
        .inherit = !flags,
        .exclude_kernel = !events->sees_kernel,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
    };
    int fd = open_event(clock, target, cpu, flags);
    if (fd != -EACCES || !events->sees_kernel)
        return fd;
    clock.exclude_kernel = 1;
    fd = open_event(clock, target, cpu, flags);
    events->sees_kernel = fd < 0;
    return fd;
}

static int follow_on(struct events *events, int target, int cpu, unsigned long flags)
{
    int fd = open_clock(events, target, cpu, flags);
    if (fd < 0)
        return fd;
    int rc = events->rings[cpu].page ? 0 : open_ring(events, cpu);
    if (rc == 0 && (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->rings[cpu].fd) < 0 ||
                    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0))
        rc = -errno;
    struct pollfd *clock = rc < 0 ? NULL : ARRAY_ADD(events->clocks, events->clock_count);
    if (clock)
        clock->fd = fd;
    else
        close(fd);
    return clock ? 0 : rc < 0 ? rc : -ENOMEM;
}

static int explain(int rc, struct error *err)
{
    char level[16];
    uint64_t number;
    sysroot_read_text(&sysroot_own, level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    if ((rc == -EACCES || rc == -EPERM) && text_to_u64(level, &number) && number > 2)
        return error_set(
            err, -EACCES,
            "kernel.perf_event_paranoid is %s, and an administrator would have to set it to 2",
            level);
    if (rc == -EACCES || rc == -EPERM)
        return error_set(err, -EACCES,
                         "perf_event_open is not permitted: a container or a security policy "
                         "forbids it, or the process is not the user's to inspect");
    if (rc == -ENOBUFS)
        return error_set(err, rc,
                         "no memory may be locked for the samples; see ulimit -l and "
                         "kernel.perf_event_mlock_kb");
    if (rc == -EMFILE)
        return error_set(err, rc,
                         "each thread that is there at the start takes a descriptor for each CPU, "
                         "and ulimit -Hn allows too few");
    return error_set(err, rc, "this kernel cannot sample stacks (perf_event_open: %s)",
                     strerror(-rc));
}

static int follow(struct events *events, int target, unsigned long flags, struct error *err)
{
    size_t before = events->clock_count;
    int rc = -ENODEV;
    for (int cpu = 0; cpu < EVENTS_MOST_CPUS && (rc == 0 || rc == -ENODEV); cpu++) {
        if (CPU_ISSET_S((size_t)cpu, CPU_SET_BYTES, events->cpus))
            rc = follow_on(events, target, cpu, flags); /* -ENODEV: that CPU is switched off */
    }
    if (rc == 0 || (rc == -ENODEV && events->clock_count > before))
        return 0;
    /* On some of the CPUs only, it would give a part that looks like the whole. */
    while (events->clock_count > before)
        close(events->clocks[--events->clock_count].fd);
    return explain(rc, err);
}

int events_follow_thread(struct events *events, pid_t thread, struct error *err)
{
    cpu_set_t its[EVENTS_MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(thread, CPU_SET_BYTES, its) == 0)
        CPU_OR_S(CPU_SET_BYTES, events->cpus, events->cpus, its);
    return follow(events, thread, 0, err);
}

int events_follow_cgroup(struct events *events, int folder_fd, struct error *err)
{
    return follow(events, folder_fd, PERF_FLAG_PID_CGROUP, err);
}

uint64_t events_cpu_us(struct events *events)
{
    uint64_t running_ns = 0;
    size_t kept = 0;
    bool polled = poll(events->clocks, events->clock_count, 0) >= 0;
    for (size_t i = 0; i < events->clock_count; i++) {
        struct pollfd clock = events->clocks[i];
        uint64_t ns = 0;
        bool is_read = read(clock.fd, &ns, sizeof ns) == sizeof ns;
        if (polled && is_read &&
            clock.revents & POLLHUP) { /* the thread and its offspring are gone */
            events->ended_ns += ns;
            close(clock.fd);
        } else {
            running_ns += ns;
            events->clocks[kept++] = clock;
        }
    }
    events->clock_count = kept;
    return (events->ended_ns + running_ns) / 1000;
}

/* Records are made of 64-bit words, so a word never wraps. */
static const void *ring_at(const struct ring *ring, uint64_t place)
{
    return (const char *)ring->page + getpagesize() + (place & (ring->bytes - 1));
}

static void gather(struct events *events, struct ring *ring, int64_t until_ns, size_t *count)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (ring->next_tail = ring->page->data_tail; ring->next_tail < head;) {
        const struct perf_event_header *header = ring_at(ring, ring->next_tail);
        uint64_t time_at = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8U;
        int64_t time_ns = *(const int64_t *)ring_at(ring, ring->next_tail + time_at);
        if (time_ns > until_ns || !header->size)
            return;
        if (*count == events->pending_room) {
            struct pending *more = reallocarray(events->pending, 2 * *count + 64, sizeof *more);
            if (!more)
                return;
            events->pending = more;
            events->pending_room = 2 * *count + 64;
        }
        events->pending[(*count)++] = (struct pending){time_ns, ring, ring->next_tail};
        ring->next_tail += header->size;
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct pending *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* A library is mapped on one CPU and then run on another, so the rings are read as one. */
void events_drain(struct events *events, int64_t until_ns, record_fn *visit, void *self)
{
    static uint64_t joined[(UINT16_MAX + 1) / 8];
    size_t count = 0;
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_end; ring++) {
        if (ring->page)
            gather(events, ring, until_ns, &count);
    }
    if (count)
        qsort(events->pending, count, sizeof *events->pending, compare_times);
    for (size_t i = 0; i < count; i++) {
        const struct pending *pending = &events->pending[i];
        const struct perf_event_header *record = ring_at(pending->ring, pending->place);
        size_t to_end = pending->ring->bytes - (pending->place & (pending->ring->bytes - 1));
        if (record->size > to_end) {
            memcpy(joined, record, to_end);
            memcpy((char *)joined + to_end, ring_at(pending->ring, 0), record->size - to_end);
            record = (const void *)joined;
        }
        visit(self, record, pending->time_ns);
    }
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_end; ring++) {
        if (ring->page)
            __atomic_store_n(&ring->page->data_tail, ring->next_tail, __ATOMIC_RELEASE);
    }
}
