/* The sampler's memory: in the real program, and over a million ticks of a clock that never waits.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "recording/writer.h"
#include "sampler/sampler.h"

#define LIMIT_MIB 4
#define PERIOD_NS (20 * NS_PER_MS)
#define WARM_TICKS 10000
#define TICKS 1000000

struct hasty_clock {
    struct clock clock;
    _Atomic int64_t now_ns, limit_ns;
};

static int64_t hasty_now(const struct clock *self)
{
    return ((const struct hasty_clock *)self)->now_ns;
}

static void hasty_wait(const struct clock *self, struct wakeup *wakeup, pthread_mutex_t *mutex,
                       int64_t deadline_ns)
{
    struct hasty_clock *clock = (struct hasty_clock *)self;
    if (deadline_ns <= clock->limit_ns)
        clock->now_ns = deadline_ns;
    else
        system_clock.wait(&system_clock, wakeup, mutex, clock_monotonic_ns() + NS_PER_MS);
}

static double resident_mib_after(struct hasty_clock *clock, int64_t ticks)
{
    clock->limit_ns = ticks * PERIOD_NS;
    while (clock->now_ns < clock->limit_ns)
        usleep(10000);
    char text[4096];
    uint64_t kib;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/self/smaps_rollup");
    const char *at = strstr(text, "Rss:");
    if (!at || (at += 4, !text_scan_u64(&at, &kib)))
        give_up("cannot read /proc/self/smaps_rollup");
    return (double)kib / 1024;
}

static void sample_a_million(struct bench *bench)
{
    static struct hasty_clock clock = {{hasty_now, hasty_wait}, 0, 0};
    static const struct source_ops *const sources[] = {
        &source_rapl, &source_cpu, &source_memory, &source_disk, &source_process, NULL};
    static const struct source_context context = {.root = {"sys", "/proc", "/dev"}};
    static const struct run_info info = {.app = "million", .host = {.name = "n", .cpu_count = 2}};
    int fd = open("million.jwr", O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct recording_writer *writer = recording_writer_create(fd, &info);
    struct sampler_config config = {
        sources, 0, &context, &clock.clock, recording_writer_sink(writer), PERIOD_NS, PERIOD_NS};
    struct sampler *sampler;
    if (fd < 0 || !writer || sampler_create(&config, &sampler, NULL) < 0)
        give_up("cannot start the sampler");
    sampler_start(sampler, NS_PER_S);
    resident_mib_after(&clock, 1); /* so that the code that measures is resident too */
    double early_mib = resident_mib_after(&clock, WARM_TICKS),
           late_mib = resident_mib_after(&clock, TICKS);
    sampler_stop(sampler, clock.now_ns, NS_PER_S);
    if (recording_writer_finish(writer) < 0)
        give_up("cannot write the recording");
    sampler_destroy(sampler);
    recording_writer_destroy(writer);
    close(fd);
    judge(bench, "Memory at a million ticks / at 10,000", late_mib, early_mib, "MiB", 1.01);
}

void bench_memory(struct bench *bench)
{
    const char *run[] = {bench->jobwatt, "run", "--sysfs", "sys", "--period",
                         "0.001",        "--",  "sleep",   "3",   NULL};
    judge(bench, "Peak memory of a run / 4 MiB", peak_rss_mib(run), LIMIT_MIB, "MiB", 1);
    sample_a_million(bench);
    const char *report[] = {bench->jobwatt, "report", "million.jwr", NULL};
    judge(bench, "Peak memory, report of those / 4 MiB", peak_rss_mib(report), LIMIT_MIB, "MiB", 1);
}
