/* A recording's size in the hardest case: all thirteen channels are noisy microjoule counters. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "harness.h"
#include "recording/writer.h"

#define CHANNELS 13
#define RANGE 262143328850
#define WATTS 100
#define NOISE 0.03
#define JITTER_NS 100000

struct node {
    unsigned short seed[3];
    int64_t ticks, time_ns;
    struct reading readings[CHANNELS];
    int64_t mismatches;
};

static void advance(struct node *node)
{
    node->time_ns = ++node->ticks * NS_PER_S + (int64_t)(erand48(node->seed) * JITTER_NS);
    for (int i = 0; i < CHANNELS; i++) {
        double radius = sqrt(-2 * log(1 - erand48(node->seed)));
        double watts = WATTS * (1 + NOISE * radius * cos(2 * M_PI * erand48(node->seed)));
        node->readings[i] =
            (struct reading){(node->readings[i].raw + (uint64_t)(watts * 1e6)) % RANGE, true};
    }
}

static void check_tick(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct node *node = self;
    advance(node);
    node->mismatches += count != 1 || time_ns != node->time_ns;
    for (int i = 0; i < CHANNELS; i++)
        node->mismatches += samples[0].readings[i].raw != node->readings[i].raw;
}

static double record(int64_t ticks)
{
    static const struct run_info info = {.app = "train",
                                         .run_id = "4711",
                                         .command = "python train.py",
                                         .host = {.name = "node001"}};
    struct catalog catalog = {.source = "rapl", .period_ns = NS_PER_S};
    for (int i = 0; i < CHANNELS; i++) {
        char name[32];
        snprintf(name, sizeof name, "package-%d", i);
        catalog_add_device(&catalog, DEVICE_CPU, name);
        catalog_add_channel(&catalog, METRIC_ENERGY, 1)->range = RANGE;
    }
    int fd = open("size.jwr", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    struct recording_writer *writer = recording_writer_create(fd, &info);
    if (fd < 0 || !writer)
        give_up("cannot make a recording");
    struct sink sink = recording_writer_sink(writer);
    sink.source(sink.self, 0, &catalog);
    sink.start(sink.self, NS_PER_S);
    struct node node = {.seed = {1, 2, 3}}, again = node;
    while (node.ticks < ticks) {
        advance(&node);
        sink.samples(sink.self, node.time_ns, &(struct sample){0, node.readings}, 1);
    }
    sink.stop(sink.self, node.time_ns);
    recording_writer_finish(writer);
    recording_writer_destroy(writer);
    catalog_clear(&catalog);
    double bytes = (double)lseek(fd, 0, SEEK_END);
    close(fd);

    replay("size.jwr", (struct sink){&again, .samples = check_tick});
    if (again.mismatches || again.ticks != ticks)
        give_up("the recording does not give back what was written");
    return bytes;
}

void bench_size(struct bench *bench)
{
    judge(bench, "Recording of a minute / 4 kB + 4 B each", record(60) / 1e3,
          4 + 4e-3 * CHANNELS * 60, "kB", 1);
    judge(bench, "Recording of a day / 4 kB + 4 B each", record(86400) / 1e3,
          4 + 4e-3 * CHANNELS * 86400, "kB", 1);
}
