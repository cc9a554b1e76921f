/*
 * Preloaded, a stand-in for a processor's counters. Each hardware event is a real clock of the
 * task, read as so many events a nanosecond. As on a crowded PMU, it runs for a quarter of its
 * time, and not at all while the file that RIG_PMU_TAKEN names exists.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_FDS 4096
#define TURNS 4
#define CACHE(level, result) \
    (PERF_COUNT_HW_CACHE_##level | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static _Atomic double rates[MAX_FDS];

/* 0 for those that it lacks, as AMD's processors lack the last level's. Negative: it never runs. */
static double rate_of(const struct perf_event_attr *attr)
{
    static const double hardware[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = 2,
        [PERF_COUNT_HW_INSTRUCTIONS] = 3,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0.1,
        [PERF_COUNT_HW_CACHE_MISSES] = 0.02,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0.5,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0.005,
        [PERF_COUNT_HW_REF_CPU_CYCLES] = -1,
    };
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config < PERF_COUNT_HW_MAX ? hardware[attr->config] : 0;
    return attr->config == CACHE(L1D, ACCESS) ? 1 : attr->config == CACHE(L1D, MISS) ? 0.05 : 0;
}

long syscall(long sysno, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, sysno);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (sysno != SYS_perf_event_open)
        return real(sysno, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
    struct perf_event_attr attr = *(struct perf_event_attr *)first;
    double rate = 0;
    if (getenv("RIG_PMU_REFUSES")) {
        errno = EACCES;
        return -1;
    }
    if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE) {
        if ((rate = rate_of(&attr)) == 0) {
            errno = ENOENT;
            return -1;
        }
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_TASK_CLOCK;
    }
    long fd = real(sysno, &attr, rest[0], rest[1], rest[2], rest[3]);
    if (fd >= 0 && fd < MAX_FDS)
        rates[fd] = rate;
    return fd;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    ssize_t (*real)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
    ssize_t length = real(fd, buf, nbytes);
    uint64_t *values = buf; /* the count, and the times enabled and running */
    if (fd < 0 || fd >= MAX_FDS || rates[fd] == 0 || length != 3 * sizeof *values)
        return length;
    const char *taken = getenv("RIG_PMU_TAKEN");
    bool waits = rates[fd] < 0 || (taken && access(taken, F_OK) == 0);
    values[0] = waits ? 0 : (uint64_t)((double)values[0] * rates[fd] / TURNS);
    values[2] = waits ? 0 : values[1] / TURNS;
    return length;
}

int close(int fd)
{
    int (*real)(int) = dlsym(RTLD_NEXT, "close");
    if (fd >= 0 && fd < MAX_FDS)
        rates[fd] = 0;
    return real(fd);
}
