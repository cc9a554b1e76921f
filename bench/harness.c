#include "harness.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"

void give_up(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    exit(2);
}

pid_t start_program(const char *const *argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    /* A long PATH would add the same search to both sides, and flatter the ratio. */
    char *const environment[] = {"PATH=/usr/bin:/bin", "HOME=.", NULL};
    pid_t pid;
    if (posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environment) != 0)
        give_up("cannot run %s", argv[0]);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

double finish_program(pid_t pid)
{
    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) < 0 || status != 0)
        give_up("a measured program failed");
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

double program_cpu_us(pid_t pid)
{
    clockid_t id;
    struct timespec used;
    if (clock_getcpuclockid(pid, &id) != 0 || clock_gettime(id, &used) < 0)
        give_up("a measured program ended early");
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

struct cost run_program(const char *const *argv)
{
    int64_t begin_ns = clock_monotonic_ns();
    double cpu_s = finish_program(start_program(argv));
    return (struct cost){cpu_s, clock_seconds(clock_monotonic_ns() - begin_ns)};
}

void run_printing(struct bench *bench, const char *const *argv)
{
    fflush(stdout);
    int status = 1;
    pid_t pid = fork();
    if (pid == 0)
        _exit(execv(argv[0], (char *const *)argv));
    bench->misses += pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0;
}

void run_sibling(struct bench *bench, const char *name, const char *argument)
{
    char program[PATH_MAX + 32];
    snprintf(program, sizeof program, "%.*s/%s", (int)(strrchr(bench->floor, '/') - bench->floor),
             bench->floor, name);
    run_printing(bench, (const char *[]){program, argument, NULL});
}

/* Through GNU time, since a child of ours would start with our own peak. */
double peak_rss_mib(const char *const *argv)
{
    const char *timed[32] = {"/usr/bin/time", "-f", "%M", "-o", "rss.txt"};
    for (size_t i = 0; argv[i] && i + 6 < ARRAY_LENGTH(timed); i++)
        timed[5 + i] = argv[i];
    run_program(timed);
    uint64_t kib;
    if (sysroot_read_u64(&sysroot_own, &kib, "rss.txt") < 0)
        give_up("/usr/bin/time gave no figure");
    return (double)kib / 1024;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

void write_file(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        give_up("cannot write %s", path);
}

void make_rapl_tree(void)
{
    static const char *const zones[][2] = {{RAPL_ZONE("0"), "package-0"},
                                           {RAPL_ZONE("0:0"), "dram"},
                                           {RAPL_ZONE("1"), "package-1"},
                                           {RAPL_ZONE("1:0"), "dram"}};
    for (size_t i = 0; i < ARRAY_LENGTH(zones); i++) {
        run_program((const char *[]){"mkdir", "-p", zones[i][0], NULL});
        write_file(zones[i][0], "name", zones[i][1]);
        write_file(zones[i][0], "max_energy_range_uj", "262143328850");
        write_file(zones[i][0], "energy_uj", "123456789012");
    }
}

static void ignore_source(void *self, unsigned source, const struct catalog *catalog)
{
    (void)self;
    (void)source;
    (void)catalog;
}

static void ignore_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    (void)self, (void)time_ns, (void)samples, (void)count;
}

void replay(const char *path, struct sink sink)
{
    sink.source = ignore_source;
    sink.samples = sink.samples ? sink.samples : ignore_samples;
    sink.start = sink.start ? sink.start : sink_ignore_time;
    sink.stop = sink_ignore_time;
    struct recording_input input = {.fd = sysroot_open_path(path)};
    struct run_info info;
    struct recording_reader *reader;
    struct recording_outcome outcome;
    struct error err;
    if (recording_reader_open(&input, &info, &reader, &err) < 0 ||
        recording_reader_replay(reader, &sink, &outcome, &err) < 0)
        give_up("%s: %s", path, err.text);
    recording_reader_destroy(reader);
    close(input.fd);
}

void judge(struct bench *bench, const char *work, double ours, double reference, const char *unit,
           double limit)
{
    double ratio = ours / reference;
    printf("%-44s %8.4g %8.4g %-3s %6.3f", work, ours, reference, unit, ratio);
    if (!isnan(limit)) {
        printf(" %5.4g %s", limit, ratio <= limit ? "met" : "MISSED");
        bench->misses += !(ratio <= limit);
    }
    putchar('\n');
    fflush(stdout);
}

void judge_loop(struct bench *bench, const char *work, const char *const *argv, double limit)
{
    char line[128], *rest;
    run_program(argv);
    FILE *file = fopen("loop.txt", "re");
    if (!file || !fgets(line, sizeof line, file))
        give_up("the loop left no times");
    fclose(file);
    double call_ns = strtod(line, &rest);
    judge(bench, work, call_ns, strtod(rest, NULL), "ns", limit);
}
