/* marker SCENARIO: a program with regions, whose calls are known. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "jobwatt.h"

static void calls(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        jobwatt_begin(name);
        jobwatt_end(name);
    }
}

static void say_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
}

/* The times on either side bound the mark's own. */
static void timed(void (*mark)(const char *name), const char *name)
{
    say_time();
    mark(name);
    say_time();
}

/* Moves the counter in the file $METER, well away from any mark. */
static void spend(long joules)
{
    static long total = 1000;
    const char *path = getenv("METER");
    int fd = path ? open(path, O_WRONLY) : -1;
    usleep(150000);
    if (fd < 0 || dprintf(fd, "%-24ld\n", (total += joules) * 1000000) < 0)
        exit(3);
    close(fd);
    usleep(150000);
}

static void recursion(void)
{
    timed(jobwatt_begin, "solve");
    spend(3);
    timed(jobwatt_begin, "solve");
    spend(5);
    timed(jobwatt_end, "solve");
    timed(jobwatt_end, "solve");
    spend(7);
}

static void *overlap(void *barrier)
{
    jobwatt_begin("work");
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    jobwatt_end("work");
    return NULL;
}

static void overlapping_threads(void)
{
    pthread_t threads[4];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 5);
    say_time();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, overlap, &barrier);
    pthread_barrier_wait(&barrier);
    say_time();
    spend(5);
    say_time();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    say_time();
}

static void *brief(void *name)
{
    calls(name, 50);
    return NULL;
}

static void brief_threads(void)
{
    pthread_t threads[8];
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 8; i++)
            pthread_create(&threads[i], NULL, brief, "brief");
        for (int i = 0; i < 8; i++)
            pthread_join(threads[i], NULL);
    }
}

/* Children leave the region that they were born in, as a return through its function would. */
static void forks(void)
{
    jobwatt_begin("parent");
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            calls("child", 1000);
            jobwatt_end("parent");
            _exit(0);
        }
    }
    calls("child", 1000);
    while (wait(NULL) > 0)
        continue;
    jobwatt_end("parent");
}

static void killed(void)
{
    calls("done", 5000);
    jobwatt_begin("fatal");
    raise(SIGKILL);
}

static void unmatched(void)
{
    jobwatt_end("never begun");
    jobwatt_begin("solve");
    jobwatt_end("sovle");
    calls("sound", 2);
}

static void odd_names(void)
{
    static char buffer[100000];
    calls(NULL, 1);
    calls("", 1);
    calls("caf\xe9\n", 1);
    calls("caf\xe8\n", 1);
    calls("caf\xc3\xa9", 1);
    for (int i = 0; i < 6; i++) {
        snprintf(buffer, sizeof buffer, "part %d", i % 2);
        calls(buffer, 1);
    }
    memset(buffer, 'x', sizeof buffer - 1);
    calls(buffer, 1);
    buffer[sizeof buffer - 2] = 'y';
    calls(buffer, 1);
}

static void too_many_names(void)
{
    char name[16];
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof name, "r%d", i);
        calls(name, 1);
    }
}

static void tight_loop(void)
{
    calls("tight", 1000000);
}

static void no_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    calls("early", 3);
    setrlimit(RLIMIT_NOFILE, &limit);
    calls("late", 2);
}

static void no_address_space(void)
{
    char pages[32] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    if (fd < 0 || read(fd, pages, sizeof pages - 1) < 0)
        exit(3);
    rlim_t bytes = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + (16 << 20);
    setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes});
    calls("cramped", 4);
    _exit(0);
}

static void keeps_errno(void)
{
    errno = EDOM;
    calls("once", 1);
    printf("%s\n", errno == EDOM ? "kept" : "changed");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"recursion", recursion},
        {"overlapping-threads", overlapping_threads},
        {"brief-threads", brief_threads},
        {"forks", forks},
        {"killed", killed},
        {"unmatched", unmatched},
        {"odd-names", odd_names},
        {"too-many-names", too_many_names},
        {"tight-loop", tight_loop},
        {"no-descriptors", no_descriptors},
        {"no-address-space", no_address_space},
        {"errno", keeps_errno},
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
