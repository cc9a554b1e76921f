/* region-loop CALLS FILE: writes the CPU time of a region call, and of two clock readings, in ns.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "jobwatt.h"

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    long calls = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    FILE *out = calls > 0 ? fopen(argv[2], "w") : NULL;
    if (!out)
        return 2;
    double start_ns = cpu_ns();
    for (long i = 0; i < calls; i++) {
        jobwatt_begin("exchange halos");
        jobwatt_end("exchange halos");
    }
    double middle_ns = cpu_ns();
    struct timespec now;
    for (long i = 0; i < 2 * calls; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    fprintf(out, "%f %f\n", (middle_ns - start_ns) / (double)calls,
            (cpu_ns() - middle_ns) / (double)calls);
    return fclose(out) != 0;
}
