/* What wrapping a command costs, however short it is. */
#include <stdio.h>

#include "harness.h"

#define TRIALS 101
#define EARLIER_RUNS 1000

static void compare(struct bench *bench, const char *name, const char *label)
{
    const char *ours[] = {bench->jobwatt, "run", "--name", name, "--", "true", NULL};
    const char *theirs[] = {"/usr/bin/time", "true", NULL};
    double cpu_ms[2][TRIALS], wall_ms[2][TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        for (int side = 0; side < 2; side++) {
            struct cost cost = run_program(side ? theirs : ours);
            cpu_ms[side][trial] = cost.cpu_s * 1e3;
            wall_ms[side][trial] = cost.wall_s * 1e3;
        }
    }
    char work[96];
    snprintf(work, sizeof work, "Wrap true%s, CPU / time(1)", label);
    judge(bench, work, median(cpu_ms[0], TRIALS), median(cpu_ms[1], TRIALS), "ms", 3);
    snprintf(work, sizeof work, "Wrap true%s, wall / time(1)", label);
    judge(bench, work, median(wall_ms[0], TRIALS), median(wall_ms[1], TRIALS), "ms", 3);
}

void bench_wrap(struct bench *bench)
{
    compare(bench, "new", "");
    for (int i = 0; i < EARLIER_RUNS; i++)
        run_program((const char *[]){bench->jobwatt, "run", "--name", "old", "--", "true", NULL});
    compare(bench, "old", " after 1000 runs");
}
