/* What a report costs: with many region calls, and over many nodes. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "harness.h"
#include "recording/writer.h"

#define CHANNELS 16
#define RAPL_RANGE 262143328850
#define START_NS (1000 * NS_PER_S)
#define DAY_S 86400
#define MARKED_RUN_S 100
#define MOST_REPEATS 21

struct node {
    unsigned short seed[3];
    struct catalog catalog;
    struct reading readings[CHANNELS];
    double usual[CHANNELS]; /* a gauge's value, or a counter's step */
};

static void add(struct node *node, enum metric metric, uint64_t scale, double usual)
{
    node->usual[node->catalog.channel_count] = usual;
    bool wraps = metric == METRIC_ENERGY && scale == 1;
    catalog_add_channel(&node->catalog, metric, scale)->range = wraps ? RAPL_RANGE : 0;
}

/* Two sockets with their memory, the node's load, and three GPUs. */
static void describe(struct node *node)
{
    static const char *const names[] = {"package-0", "dram-0", "package-1", "dram-1",
                                        "gpu0",      "gpu1",   "gpu2"};
    node->catalog = (struct catalog){.source = "node", .period_ns = NS_PER_S};
    for (int i = 0; i < 4; i++) {
        catalog_add_device(&node->catalog, i % 2 ? DEVICE_DRAM : DEVICE_CPU, names[i]);
        add(node, METRIC_ENERGY, 1, i % 2 ? 20e6 : 200e6);
    }
    catalog_add_device(&node->catalog, DEVICE_SYSTEM, "system");
    add(node, METRIC_CPU_BUSY, 10000000, 4000);
    add(node, METRIC_CPU_TOTAL, 10000000, 6400);
    add(node, METRIC_MEM_USED, 1024, 64e6);
    for (int i = 4; i < 7; i++) {
        catalog_add_device(&node->catalog, DEVICE_GPU, names[i]);
        add(node, METRIC_ENERGY, 1000, 400e3);
        add(node, METRIC_POWER, 1000, 400e3);
        add(node, METRIC_MEM_USED, 1, 40e9);
    }
}

/* Every channel has 3% of noise. */
static void advance(struct node *node)
{
    for (int i = 0; i < CHANNELS; i++) {
        const struct channel *channel = &node->catalog.channels[i];
        uint64_t raw = (uint64_t)(node->usual[i] * (1 + 0.104 * (erand48(node->seed) - 0.5)));
        if (channel->kind == CHANNEL_COUNTER)
            raw += node->readings[i].raw;
        node->readings[i] = (struct reading){channel->range ? raw % channel->range : raw, true};
    }
}

/* One second's calls: steps, each around an inner region. */
static void add_calls(const struct sink *sink, struct node *node, int64_t from_ns, int64_t calls)
{
    struct mark marks[256];
    size_t count = 0;
    int64_t gap_ns = calls ? NS_PER_S / (2 * calls) : 0;
    for (int64_t i = 0; i < 2 * calls; i++) {
        int64_t time_ns = from_ns + i * gap_ns + (int64_t)(erand48(node->seed) * (double)gap_ns);
        marks[count++] = (struct mark){time_ns, i % 4 == 1 || i % 4 == 2, 1, 0, i % 4 < 2};
        if (count == ARRAY_LENGTH(marks) || i + 1 == 2 * calls) {
            sink->marks(sink->self, marks, count);
            count = 0;
        }
    }
}

static void record(const char *path, unsigned number, int64_t seconds, int64_t calls)
{
    static struct run_info info = {.app = "train",
                                   .run_id = "4711",
                                   .command = "python train.py",
                                   .host = {.cpu_count = 64, .socket_count = 2}};
    snprintf(info.host.name, sizeof info.host.name, "node%03u", number);
    info.anchor_unix_ns = 1700000000 * NS_PER_S + number;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    struct recording_writer *writer = recording_writer_create(fd, &info);
    if (fd < 0 || !writer)
        give_up("cannot make a recording");
    struct node node = {.seed = {1, 2, (unsigned short)number}};
    describe(&node);
    struct sink sink = recording_writer_sink(writer);
    sink.source(sink.self, 0, &node.catalog);
    sink.start(sink.self, START_NS);
    if (calls) {
        sink.region_name(sink.self, 0, "step");
        sink.region_name(sink.self, 1, "forward");
    }
    int64_t time_ns = START_NS;
    for (int64_t second = 0; second <= seconds; second++) {
        advance(&node);
        time_ns = START_NS + second * NS_PER_S + (second ? (int64_t)(erand48(node.seed) * 1e5) : 0);
        sink.samples(sink.self, time_ns, &(struct sample){0, node.readings}, 1);
        if (second < seconds)
            add_calls(&sink, &node, START_NS + second * NS_PER_S, calls / seconds);
    }
    sink.stop(sink.self, time_ns);
    if (recording_writer_finish(writer) < 0)
        give_up("cannot write %s", path);
    recording_writer_destroy(writer);
    catalog_clear(&node.catalog);
    close(fd);
}

/* The folder is "run". The list is a command that sums its files. */
static void record_run(unsigned nodes, int64_t seconds, int64_t calls, struct text_list *md5sum)
{
    run_program((const char *[]){"rm", "-rf", "run", NULL});
    mkdir("run", 0777);
    text_list_add(md5sum, "md5sum");
    for (unsigned i = 0; i < nodes; i++) {
        char path[32];
        snprintf(path, sizeof path, "run/node%03u.jwr", i);
        record(path, i, seconds, calls);
        text_list_add(md5sum, path);
    }
    if (!ARRAY_ADD(md5sum->items, md5sum->count))
        give_up("out of memory");
}

static double median_cpu_s(const char *const *argv, size_t repeats)
{
    double cpu_s[MOST_REPEATS];
    for (size_t i = 0; i < repeats; i++)
        cpu_s[i] = run_program(argv).cpu_s;
    return median(cpu_s, repeats);
}

static double report_calls_ms(const struct bench *bench, int64_t calls, size_t repeats)
{
    struct text_list md5sum = {0};
    record_run(1, MARKED_RUN_S, calls, &md5sum);
    text_list_clear(&md5sum);
    return 1e3 * median_cpu_s((const char *[]){bench->jobwatt, "report", "run", NULL}, repeats);
}

void bench_report_calls(struct bench *bench)
{
    double none_ms = report_calls_ms(bench, 0, MOST_REPEATS);
    double some_ms = report_calls_ms(bench, 100000, MOST_REPEATS);
    double many_ms = report_calls_ms(bench, 10000000, 3);
    judge(bench, "Report of 100,000 calls / of none", some_ms, none_ms, "ms", 10);
    /* A quarter more is left for noise, and for memory beyond the caches. */
    judge(bench, "Report of 10 million calls / 100 x 100,000", many_ms, 100 * some_ms, "ms", 1.25);
}

static void report_nodes(struct bench *bench, unsigned nodes, int64_t seconds)
{
    const char *report[] = {bench->jobwatt, "report", "run", NULL};
    struct text_list md5sum = {0};
    record_run(nodes, seconds, 0, &md5sum);
    char work[64];
    snprintf(work, sizeof work, "Report of %u nodes x %g h / md5sum", nodes,
             (double)seconds / 3600);
    /* In turn, so that a busy spell of the machine slows both. */
    double ours_s[5], md5sum_s[ARRAY_LENGTH(ours_s)];
    for (size_t i = 0; i < ARRAY_LENGTH(ours_s); i++) {
        ours_s[i] = run_program(report).cpu_s;
        md5sum_s[i] = run_program((const char *const *)md5sum.items).cpu_s;
    }
    judge(bench, work, median(ours_s, ARRAY_LENGTH(ours_s)), median(md5sum_s, ARRAY_LENGTH(ours_s)),
          "s", 4);
    judge(bench, "Its memory / 32 MiB", peak_rss_mib(report), 32, "MiB", 1);
    text_list_clear(&md5sum);
}

void bench_report_nodes(struct bench *bench)
{
    report_nodes(bench, 64, DAY_S);
    report_nodes(bench, 640, DAY_S / 10);
}
