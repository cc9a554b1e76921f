/* What a region costs the program that marks it, and whether a tight loop loses any. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness.h"

#define CALLS 10000000
#define RECORDING "jobwatt_results/loop/1/n1.jwr"

static void ignore_name(void *self, uint32_t name, const char *text)
{
    (void)self, (void)name, (void)text;
}

static void ignore_loss(void *self, uint64_t count, const char *reason)
{
    (void)self, (void)count, (void)reason;
}

static void count_marks(void *self, const struct mark *marks, size_t count)
{
    (void)marks;
    *(double *)self += (double)count;
}

static void judge_recording(struct bench *bench)
{
    double marks = 0;
    struct stat status;
    if (stat(RECORDING, &status) < 0)
        give_up(RECORDING " is missing");
    replay(RECORDING, (struct sink){&marks, .region_name = ignore_name, .marks = count_marks,
                                    .marks_lost = ignore_loss});
    judge(bench, "Calls in a tight loop, made / recorded", CALLS / 1e6, marks / 2e6, "M", 1);
    judge(bench, "Recording of them, bytes / marks", (double)status.st_size / 1e6, marks / 1e6, "M",
          NAN);
}

void bench_region_call(struct bench *bench)
{
    char loop[PATH_MAX + 16], calls[16];
    snprintf(loop, sizeof loop, "%.*s/region-loop",
             (int)(strrchr(bench->floor, '/') - bench->floor), bench->floor);
    snprintf(calls, sizeof calls, "%d", CALLS);
    judge_loop(bench, "Region call in C / two clock_gettime",
               (const char *[]){bench->jobwatt, "run", "--name", "loop", "--run-id", "1", "--host",
                                "n1", "--", loop, calls, "loop.txt", NULL},
               3);
    judge_loop(bench, "The same outside a run", (const char *[]){loop, calls, "loop.txt", NULL},
               NAN);
    judge_recording(bench);
}
