/*
 * spinner SECONDS FILE: keeps a CPU busy for so long, and writes how many nanoseconds of each
 * second went to interrupts. The kernel charges those to whoever they interrupt.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

/* A shorter pause is the loop's own, and a longer one another virtual machine's turn. */
#define LEAST_NS 1000
#define MOST_NS 500000
/* So that each holds what the profilers do once a second. */
#define WINDOW_NS INT64_C(1000000000)
#define MOST_WINDOWS 100

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * WINDOW_NS + time.tv_nsec;
}

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nivcsw;
}

/* Another process's turn is left out. If that is jobwatt, it is in jobwatt's CPU time. */
static int64_t spin_window(void)
{
    int64_t own_ns = 1, taken_ns = 0;
    long known = switches();
    for (int64_t last_ns = now_ns(), end_ns = last_ns + WINDOW_NS; last_ns < end_ns;) {
        int64_t pause_ns = now_ns() - last_ns;
        if (pause_ns < LEAST_NS) {
            own_ns += pause_ns;
            last_ns += pause_ns;
            continue;
        }
        long before = known;
        known = switches();
        taken_ns += known == before && pause_ns < MOST_NS ? pause_ns : 0;
        last_ns = now_ns();
    }
    return taken_ns * WINDOW_NS / (own_ns + taken_ns);
}

static int compare(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Other programs only ever add to a window, so a quiet one counts. */
int main(int argc, char **argv)
{
    static int64_t taken_ns[MOST_WINDOWS];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_WINDOWS)
        return EXIT_FAILURE;
    for (long i = 0; i < count; i++)
        taken_ns[i] = spin_window();
    qsort(taken_ns, (size_t)count, sizeof *taken_ns, compare);
    FILE *out = fopen(argv[2], "w");
    return !out || fprintf(out, "%lld\n", (long long)taken_ns[count / 4]) < 0 || fclose(out) != 0;
}
