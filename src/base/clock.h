/* Time, in nanoseconds. Modules that wait take a clock, so that tests can run hours at once. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

struct clock {
    int64_t (*now_ns)(const struct clock *self);
    /* Waits for the condition, which uses CLOCK_MONOTONIC, until the deadline. May wake early. */
    void (*wait)(const struct clock *self, pthread_cond_t *condition, pthread_mutex_t *mutex,
                 int64_t deadline_ns);
};

extern const struct clock system_clock;

int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);
struct timespec clock_timespec(int64_t ns);

static inline double clock_seconds(int64_t ns)
{
    return (double)ns / 1e9;
}
