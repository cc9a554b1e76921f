#include "base/clock.h"

#include <time.h>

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

static int64_t system_now(const struct clock *self)
{
    (void)self;
    return clock_monotonic_ns();
}

static void system_wait(const struct clock *self, pthread_cond_t *condition, pthread_mutex_t *mutex,
                        int64_t deadline_ns)
{
    (void)self;
    struct timespec deadline = clock_timespec(deadline_ns);
    pthread_cond_timedwait(condition, mutex, &deadline);
}

const struct clock system_clock = {.now_ns = system_now, .wait = system_wait};
