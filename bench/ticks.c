/* What a tick costs, and whether ticks keep time. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "harness.h"

#define TRIALS 5
#define TICKS 60
#define PERIOD_NS (100 * NS_PER_MS)

static double ours_cpu_s(const struct bench *bench, const char *sources, int ticks)
{
    char period[32], seconds[32];
    snprintf(period, sizeof period, "%g", clock_seconds(PERIOD_NS));
    snprintf(seconds, sizeof seconds, "%g", (ticks + 0.5) * clock_seconds(PERIOD_NS));
    return run_program((const char *[]){bench->jobwatt, "run", "--sysfs", "sys", "--period", period,
                                        "--sources", sources, "--", "sleep", seconds, NULL})
        .cpu_s;
}

static double floor_cpu_s(const struct bench *bench, int ticks)
{
    char period[32], count[32];
    snprintf(period, sizeof period, "%lld", (long long)PERIOD_NS);
    snprintf(count, sizeof count, "%d", ticks);
    return run_program((const char *[]){bench->floor, period, count, RAPL_FILES, "/proc/stat",
                                        "/proc/meminfo", "/proc/diskstats", NULL})
        .cpu_s;
}

/* A run of one tick is taken from a long one, which leaves the ticks alone. */
void bench_tick_cost(struct bench *bench)
{
    static const char counters[] = "rapl,cpu,memory,disk",
                      with_tree[] = "rapl,cpu,memory,disk,process";
    double ours[TRIALS], floor[TRIALS];
    for (int i = 0; i < TRIALS; i++) {
        ours[i] =
            (ours_cpu_s(bench, counters, TICKS + 1) - ours_cpu_s(bench, counters, 1)) / TICKS * 1e6;
        floor[i] = (floor_cpu_s(bench, TICKS + 1) - floor_cpu_s(bench, 1)) / TICKS * 1e6;
    }
    judge(bench, "Tick, RAPL and node counters, CPU / floor", median(ours, TRIALS),
          median(floor, TRIALS), "us", 1.3);
    double tree =
        (ours_cpu_s(bench, with_tree, TICKS + 1) - ours_cpu_s(bench, with_tree, 1)) / TICKS * 1e6;
    judge(bench, "  with the process tree too / same floor", tree, median(floor, TRIALS), "us",
          NAN);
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
    replay("jobwatt_results/fast/1/n.jwr", &ticks, note_tick, note_start);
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
