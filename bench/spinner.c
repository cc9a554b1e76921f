/*
 * spinner SECONDS FILE: keeps a CPU busy for so long, and writes the nanoseconds that interrupts
 * took besides. The kernel charges those to whoever they interrupt.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A shorter pause is the loop's own, and a longer one another process's turn. */
#define LEAST_NS 1000
#define MOST_NS 300000

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    int64_t wanted_ns = (int64_t)(strtod(argv[1], NULL) * 1e9), own_ns = 0, taken_ns = 0;
    for (int64_t last_ns = now_ns(); own_ns < wanted_ns;) {
        int64_t pause_ns = now_ns() - last_ns;
        last_ns += pause_ns;
        own_ns += pause_ns < LEAST_NS ? pause_ns : 0;
        taken_ns += pause_ns >= LEAST_NS && pause_ns < MOST_NS ? pause_ns : 0;
    }
    FILE *out = fopen(argv[2], "w");
    return !out || fprintf(out, "%lld\n", (long long)taken_ns) < 0 || fclose(out) != 0;
}
