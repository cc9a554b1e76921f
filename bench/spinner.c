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
#define WINDOW_NS 100000000
#define MOST_WINDOWS 1000

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t spin_window(void)
{
    int64_t own_ns = 0, taken_ns = 0;
    for (int64_t last_ns = now_ns(); own_ns < WINDOW_NS;) {
        int64_t pause_ns = now_ns() - last_ns;
        last_ns += pause_ns;
        own_ns += pause_ns < LEAST_NS ? pause_ns : 0;
        taken_ns += pause_ns >= LEAST_NS && pause_ns < MOST_NS ? pause_ns : 0;
    }
    return taken_ns;
}

static int compare(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Every window has its samples, and only some have other programs' noise, so a quiet one counts. */
int main(int argc, char **argv)
{
    static int64_t taken_ns[MOST_WINDOWS];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) * (1000000000 / WINDOW_NS) : 0;
    if (count < 1 || count > MOST_WINDOWS)
        return EXIT_FAILURE;
    for (long i = 0; i < count; i++)
        taken_ns[i] = spin_window();
    qsort(taken_ns, (size_t)count, sizeof *taken_ns, compare);
    FILE *out = fopen(argv[2], "w");
    return !out || fprintf(out, "%lld\n", (long long)taken_ns[count / 10] * count) < 0 ||
           fclose(out) != 0;
}
