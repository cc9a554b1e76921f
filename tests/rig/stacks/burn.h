/* Uses a known amount of CPU time in the calling function, however loaded the machine is. */
#pragma once

#include <time.h>

#define APART __attribute__((noinline))

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The mark keeps the compiler from joining functions that are otherwise alike. */
static inline __attribute__((always_inline)) void burn(double seconds, unsigned mark)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
        for (unsigned i = 0; i < 400000 + mark; i++)
            __asm__ volatile("");
    }
}
