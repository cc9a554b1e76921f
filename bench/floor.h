/* The least that sampling can cost: reading the files, and no more. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_FILES 1000

/* The arguments, from the second, are PERIOD_NS TICKS FILE... Returns an exit status. */
static inline int read_on_deadlines(int argc, char **argv)
{
    static char text[65536];
    int fds[MAX_FILES], count = argc - 3;
    if (count < 1 || count > MAX_FILES)
        return 2;
    for (int i = 0; i < count; i++) {
        if ((fds[i] = open(argv[3 + i], O_RDONLY)) < 0)
            return 1;
    }
    long period_ns = strtol(argv[1], NULL, 10);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (long ticks = strtol(argv[2], NULL, 10); ticks > 0; ticks--) {
        due.tv_sec += (due.tv_nsec + period_ns) / 1000000000;
        due.tv_nsec = (due.tv_nsec + period_ns) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        for (int i = 0; i < count; i++) {
            if (pread(fds[i], text, sizeof text, 0) < 0)
                return 1;
        }
    }
    return 0;
}
