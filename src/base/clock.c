#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

static int64_t read_clock(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_unix_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

ON_TICK static int64_t system_now(const struct clock *self)
{
    (void)self;
    return clock_monotonic_ns();
}

ON_TICK static void system_wait(const struct clock *self, struct wakeup *wakeup,
                                pthread_mutex_t *mutex, int64_t deadline_ns)
{
    (void)self;
    struct timespec deadline = clock_timespec(deadline_ns);
    uint32_t seen = wakeup->count;
    pthread_mutex_unlock(mutex);
    syscall(SYS_futex, &wakeup->count, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
            FUTEX_BITSET_MATCH_ANY);
    pthread_mutex_lock(mutex);
}

void wakeup_all(struct wakeup *wakeup)
{
    wakeup->count++;
    syscall(SYS_futex, &wakeup->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

const struct clock system_clock = {.now_ns = system_now, .wait = system_wait};
