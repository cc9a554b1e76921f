/* What a tick costs, and whether ticks keep time. */
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "harness.h"

#define PERIOD_NS (100 * NS_PER_MS)
#define WINDOWS 9
#define WINDOW_TICKS 50 /* so that each window has one of jobwatt's own five-second checks */
#define TICKS (WINDOWS * WINDOW_TICKS + 10)

static void sleep_ns(int64_t span_ns)
{
    struct timespec span = clock_timespec(span_ns);
    nanosleep(&span, NULL);
}

static void stay_on_this_cpu(cpu_set_t *before)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_getaffinity(0, sizeof *before, before);
    sched_setaffinity(0, sizeof one, &one);
}

/* All three share one CPU, a quarter of a period apart, so that they meet the same conditions. */
void bench_tick_cost(struct bench *bench)
{
    enum {
        FLOOR,
        COUNTERS,
        WITH_TREE,
        PROGRAMS
    };
    char period_ns[32], period_s[32], ticks[32], seconds[32];
    snprintf(period_ns, sizeof period_ns, "%lld", (long long)PERIOD_NS);
    snprintf(period_s, sizeof period_s, "%g", clock_seconds(PERIOD_NS));
    snprintf(ticks, sizeof ticks, "%d", TICKS);
    snprintf(seconds, sizeof seconds, "%g", TICKS * clock_seconds(PERIOD_NS));
    const char *floor[] = {bench->floor,    period_ns,         ticks, RAPL_FILES, "/proc/stat",
                           "/proc/meminfo", "/proc/diskstats", NULL};
    const char *ours[] = {bench->jobwatt, "run",    "--sources", "",      "--sysfs", "sys",
                          "--period",     period_s, "--",        "sleep", seconds,   NULL};
    pid_t pids[PROGRAMS];
    cpu_set_t allowed;
    stay_on_this_cpu(&allowed);
    for (int i = 0; i < PROGRAMS; i++) {
        ours[3] = i == COUNTERS ? "rapl,cpu,memory,disk" : "rapl,cpu,memory,disk,process";
        pids[i] = start_program(i == FLOOR ? floor : ours);
        sleep_ns(PERIOD_NS / 4);
    }
    sleep_ns(2 * PERIOD_NS);

    double per_tick_us[PROGRAMS][WINDOWS], before_us[PROGRAMS];
    for (int window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < PROGRAMS; i++)
            before_us[i] = program_cpu_us(pids[i]);
        sleep_ns(WINDOW_TICKS * PERIOD_NS);
        for (int i = 0; i < PROGRAMS; i++)
            per_tick_us[i][window] = (program_cpu_us(pids[i]) - before_us[i]) / WINDOW_TICKS;
    }
    for (int i = 0; i < PROGRAMS; i++)
        finish_program(pids[i]);
    sched_setaffinity(0, sizeof allowed, &allowed);
    double floor_us = median(per_tick_us[FLOOR], WINDOWS);
    judge(bench, "Tick, RAPL and node counters, CPU / floor",
          median(per_tick_us[COUNTERS], WINDOWS), floor_us, "us", 1.3);
    judge(bench, "  with the process tree too / same floor",
          median(per_tick_us[WITH_TREE], WINDOWS), floor_us, "us", NAN);
}

#define FAST_PERIOD_NS NS_PER_MS
#define FAST_TICKS 5000
#define STRETCH 500

struct ticks {
    int64_t start_ns;
    double times_ns[2 * FAST_TICKS];
    size_t count;
};

static void note_start(void *self, int64_t time_ns)
{
    ((struct ticks *)self)->start_ns = time_ns;
}

static void note_tick(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct ticks *ticks = self;
    (void)count;
    if (samples[0].source == 0 && ticks->start_ns && ticks->count < 2 * FAST_TICKS)
        ticks->times_ns[ticks->count++] = (double)(time_ns - ticks->start_ns);
}

static double lateness_us(const double *times_ns)
{
    double late_us[STRETCH];
    for (size_t i = 0; i < STRETCH; i++)
        late_us[i] = fmod(times_ns[i], FAST_PERIOD_NS) / 1e3;
    return median(late_us, STRETCH);
}

/* A loop that drifts has intervals longer than its period, and loses its place on the grid. */
void bench_drift(struct bench *bench)
{
    static struct ticks ticks;
    static double intervals_us[2 * FAST_TICKS];
    run_program((const char *[]){bench->jobwatt, "run", "--sysfs", "sys", "--period", "0.001",
                                 "--name", "fast", "--run-id", "1", "--host", "n", "--", "sleep",
                                 "5", NULL});
    replay("jobwatt_results/fast/1/n.jwr",
           (struct sink){&ticks, .samples = note_tick, .start = note_start});
    if (ticks.count < 2 * STRETCH)
        give_up("only %zu ticks in five seconds", ticks.count);
    for (size_t i = 1; i < ticks.count; i++)
        intervals_us[i - 1] = (ticks.times_ns[i] - ticks.times_ns[i - 1]) / 1e3;
    judge(bench, "1 ms period: median interval / period", median(intervals_us, ticks.count - 1),
          1000, "us", 1.002);
    judge(bench, "1 ms period: drift over 5 s / period",
          fabs(lateness_us(ticks.times_ns + ticks.count - STRETCH) - lateness_us(ticks.times_ns)),
          1000, "us", 0.1);
    judge(bench, "  ticks taken / ticks due", (double)ticks.count, FAST_TICKS, "", NAN);
}
