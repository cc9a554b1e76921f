/* Time, in nanoseconds. Modules that wait take a clock, so that tests can run hours at once. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* A condition variable without the second system call that pthread's makes at each time-out. */
struct wakeup {
    _Atomic uint32_t count;
};

void wakeup_all(struct wakeup *wakeup);

struct clock {
    int64_t (*now_ns)(const struct clock *self);
    /* Releases the mutex until woken or the deadline, and may return early. */
    void (*wait)(const struct clock *self, struct wakeup *wakeup, pthread_mutex_t *mutex,
                 int64_t deadline_ns);
};

extern const struct clock system_clock;

int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);
struct timespec clock_timespec(int64_t ns);

static inline int64_t clock_unix_ms(void)
{
    return clock_unix_ns() / NS_PER_MS;
}

static inline double clock_seconds(int64_t ns)
{
    return (double)ns / 1e9;
}
