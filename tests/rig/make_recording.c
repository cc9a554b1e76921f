/*
 * Writes recordings of known truth with the real writer. Each line of standard input describes one,
 * as KEY=VALUE words; tests/rig/recordings.py lists them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "recording/writer.h"

#define MOST_WORDS 256
#define MOST_GPUS 16
#define MOST_CORES 256
#define ALLOCATABLE_CPUS 8
#define MOST_SIGNALS (9 + 5 * MOST_GPUS + MOST_CORES)
#define MOST_SPANS 8
#define START_NS (1000 * NS_PER_S)

struct words {
    char *items[MOST_WORDS];
    size_t count;
};

/* The value at the key's nth appearance, or NULL. */
static char *nth(const struct words *words, const char *key, unsigned n)
{
    size_t length = strlen(key);
    for (size_t i = 0; i < words->count; i++) {
        if (strncmp(words->items[i], key, length) == 0 && words->items[i][length] == '=' && !n--)
            return words->items[i] + length + 1;
    }
    return NULL;
}

static const char *text(const struct words *words, const char *key)
{
    const char *value = nth(words, key, 0);
    return value ? value : "";
}

static double number(const struct words *words, const char *key)
{
    return strtod(text(words, key), NULL);
}

/* The next of some numbers that colons part. */
static double field(char **cursor)
{
    double value = strtod(*cursor, cursor);
    *cursor += **cursor == ':';
    return value;
}

static void describe(const struct words *words, struct run_info *info)
{
    *info = (struct run_info){
        .round = (unsigned)number(words, "round"),
        .round_count = (unsigned)number(words, "rounds"),
        .annex = (unsigned)number(words, "annex"),
        .launch.rank_count = (unsigned)number(words, "size"),
        .host.cpu_count = number(words, "allocated") > 0 ? ALLOCATABLE_CPUS : 1,
        .host.allocated_cpus = (unsigned)number(words, "allocated"),
        .host.allocated_mem_bytes = (uint64_t)number(words, "allocated_memory"),
        .host.cpu_rated_w = number(words, "rated"),
        .anchor_ns = START_NS,
        .anchor_unix_ns = (1700000000 + (int64_t)number(words, "start")) * NS_PER_S,
    };
    TEXT_COPY(info->app, text(words, "app"));
    TEXT_COPY(info->run_id, text(words, "id"));
    TEXT_COPY(info->host.name, text(words, "host"));
    TEXT_COPY(info->host.scheduler, text(words, "scheduler"));
    if (number(words, "deadline") > 0) {
        struct recorded_setting *setting = &info->settings[info->setting_count++];
        TEXT_COPY(setting->key, "job.end_time");
        snprintf(setting->value, sizeof setting->value, "%.0f",
                 clock_seconds(info->anchor_unix_ns) + number(words, "deadline"));
    }
    TEXT_COPY(info->launch.hosts, text(words, "hosts"));
    TEXT_COPY(info->launch.launcher, info->launch.rank_count ? "slurm" : "");
}

/* At a level of 1, a counter grows by `full` each second, and a gauge reads `full`. */
struct signal {
    double full, rest; /* rest is the part of that which stays at a level of 0 */
    enum device_kind kind;
    bool counts;
    double sum;
    double until_s; /* unless 0, a gauge reads 0 from then on */
};

struct signals {
    struct catalog catalog;
    struct signal items[MOST_SIGNALS];
};

static void add_signal(struct signals *signals, enum metric metric, double full, double rest)
{
    struct catalog *catalog = &signals->catalog;
    signals->items[catalog->channel_count] =
        (struct signal){full, rest, catalog->devices[catalog->device_count - 1].kind,
                        metric_infos[metric].kind == CHANNEL_COUNTER, 1};
    catalog_add_channel(catalog, metric, 1);
}

static void add_meter(struct signals *signals, enum device_kind kind, const char *name,
                      double watts)
{
    if (watts <= 0)
        return;
    catalog_add_device(&signals->catalog, kind, name);
    add_signal(signals, METRIC_ENERGY, watts * 1e6, 0);
}

static void add_devices(const struct words *words, struct signals *signals)
{
    struct catalog *catalog = &signals->catalog;
    add_meter(signals, DEVICE_CPU, "package-0", number(words, "watts"));
    add_meter(signals, DEVICE_DRAM, "dram-0", number(words, "dram"));
    add_meter(signals, DEVICE_NODE, "node", number(words, "node"));
    char *cursor, name[32];
    for (unsigned i = 0; i < MOST_GPUS && (cursor = nth(words, "gpu", i)); i++) {
        snprintf(name, sizeof name, "gpu%.0f", field(&cursor));
        struct device *device = catalog_add_device(catalog, DEVICE_GPU, name);
        snprintf(device->id, sizeof device->id, "GPU-%s-%s", text(words, "host"), name);
        TEXT_COPY(device->model, text(words, "gpu_model"));
        device->mem_total_bytes = (uint64_t)number(words, "gpu_total");
        add_signal(signals, METRIC_ENERGY, field(&cursor) * 1e6, 0);
        add_signal(signals, METRIC_MEM_USED, field(&cursor), 0.6);
        if (*cursor)
            add_signal(signals, METRIC_UTIL, field(&cursor), 0);
        if (*cursor)
            add_signal(signals, METRIC_TEMPERATURE, field(&cursor) * 1e3, 0.5);
        if (*cursor) {
            double until_s = field(&cursor);
            add_signal(signals, METRIC_SLOWED, until_s > 0, 1);
            signals->items[catalog->channel_count - 1].until_s = until_s;
        }
    }
    if (number(words, "busy") > 0) {
        catalog_add_device(catalog, DEVICE_SYSTEM, "system");
        add_signal(signals, METRIC_CPU_BUSY, number(words, "busy") * 1e9, 0);
        add_signal(signals, METRIC_CPU_TOTAL,
                   nth(words, "capacity", 0) ? number(words, "capacity") * 1e9 : 1e9, 1);
        add_signal(signals, METRIC_MEM_USED, number(words, "memory"), 0.6);
    }
    if (number(words, "own") > 0) {
        catalog_add_device(catalog, DEVICE_JOB, "job");
        add_signal(signals, METRIC_CPU_BUSY, number(words, "own") * 1e9, 0);
        if (number(words, "own_memory") > 0) {
            add_signal(signals, METRIC_MEM_USED, number(words, "own_memory"), 0.6);
            add_signal(signals, METRIC_MEM_PEAK, number(words, "own_memory"), 1);
        }
    }
    for (int i = 0; i < MOST_CORES && i < (int)number(words, "cores"); i++) {
        snprintf(name, sizeof name, "cpu%d", i);
        catalog_add_device(catalog, DEVICE_CORE, name);
        add_signal(signals, METRIC_FREQUENCY, 2e6, 1);
    }
}

/* The stretches of time that one key lists, each with a value. */
struct spans {
    double from_s[MOST_SPANS], to_s[MOST_SPANS], every_s[MOST_SPANS], value[MOST_SPANS];
    unsigned count;
};

static struct spans read_spans(const struct words *words, const char *key)
{
    struct spans spans = {0};
    for (char *cursor; spans.count < MOST_SPANS && (cursor = nth(words, key, spans.count));
         spans.count++) {
        spans.from_s[spans.count] = field(&cursor);
        spans.to_s[spans.count] = field(&cursor);
        spans.value[spans.count] = field(&cursor);
        spans.every_s[spans.count] = field(&cursor);
    }
    return spans;
}

static double value_at(const struct spans *spans, double seconds, double otherwise)
{
    for (unsigned i = 0; i < spans->count; i++) {
        double since_s = seconds - spans->from_s[i];
        if (spans->every_s[i] > 0 && since_s > 0)
            since_s -= (double)(int64_t)(since_s / spans->every_s[i]) * spans->every_s[i];
        if (since_s >= 0 && since_s < spans->to_s[i] - spans->from_s[i])
            return spans->value[i];
    }
    return otherwise;
}

static int64_t at(double seconds)
{
    return START_NS + (int64_t)(seconds * 1e9 + 0.5);
}

static void add_calls(char *cursor, unsigned name, const struct sink *sink)
{
    double from_s = field(&cursor), to_s = field(&cursor), every_s = field(&cursor);
    int count = (int)field(&cursor);
    struct mark marks[512];
    size_t held = 0;
    sink->region_name(sink->self, name, cursor);
    for (int call = 0; call < count; call++) {
        marks[held++] = (struct mark){at(from_s + call * every_s), name, .begins = true};
        marks[held++] = (struct mark){at(to_s + call * every_s), name};
        if (held == sizeof marks / sizeof *marks || call + 1 == count) {
            sink->marks(sink->self, marks, held);
            held = 0;
        }
    }
}

static void add_regions(const struct words *words, const struct sink *sink)
{
    char *cursor;
    for (unsigned i = 0; (cursor = nth(words, "region", i)); i++) {
        struct mark marks[2] = {{at(field(&cursor)), .name = i, .begins = true}, {.name = i}};
        marks[1].time_ns = at(field(&cursor));
        sink->region_name(sink->self, i, cursor);
        sink->marks(sink->self, marks, 2);
    }
    unsigned name = 0;
    while (nth(words, "region", name))
        name++;
    for (unsigned i = 0; (cursor = nth(words, "calls", i)); i++)
        add_calls(cursor, name++, sink);
}

static void add_ranks(const struct words *words, struct recording_writer *writer)
{
    char *cursor;
    for (unsigned i = 0; (cursor = nth(words, "rank", i)); i++) {
        struct rank_info rank = {(unsigned)field(&cursor)};
        rank.ended = *cursor != '\0';
        rank.exit_status = (int)field(&cursor);
        recording_writer_add_rank(writer, &rank);
    }
}

static void add_samples(const struct words *words, struct signals *signals, const struct sink *sink)
{
    struct reading readings[MOST_SIGNALS];
    struct spans levels = read_spans(words, "level"), resets = read_spans(words, "reset");
    struct spans extras[DEVICE_KINDS] = {[DEVICE_CPU] = read_spans(words, "cpu_extra"),
                                         [DEVICE_DRAM] = read_spans(words, "dram_extra"),
                                         [DEVICE_GPU] = read_spans(words, "gpu_extra")};
    double length_s = number(words, "seconds"), noise = number(words, "noise"), before_s = 0;
    double period_s = clock_seconds(signals->catalog.period_ns);
    unsigned short seed[3] = {(unsigned short)text_hash(0, text(words, "path"))};
    for (int64_t tick = 0; !tick || before_s < length_s; tick++) {
        double seconds = (double)tick * period_s < length_s ? (double)tick * period_s : length_s;
        double middle_s = (before_s + seconds) / 2, level = value_at(&levels, middle_s, 1);
        for (size_t i = 0; i < signals->catalog.channel_count; i++) {
            struct signal *signal = &signals->items[i];
            double own_level = level * (1 - noise * erand48(seed));
            double value = signal->full * (signal->rest + (1 - signal->rest) * own_level);
            value = signal->until_s > 0 && middle_s > signal->until_s ? 0 : value;
            bool lost = signal->kind == DEVICE_CPU && value_at(&resets, middle_s, -1) >= 0;
            signal->sum +=
                (value + value_at(&extras[signal->kind], middle_s, 0) * 1e6) * (seconds - before_s);
            signal->sum = lost ? 1 : signal->sum;
            readings[i] =
                (struct reading){(uint64_t)((signal->counts ? signal->sum : value) + 0.5), !lost};
        }
        sink->samples(sink->self, at(seconds), &(struct sample){0, readings}, 1);
        before_s = seconds;
    }
}

static void record(const struct words *words, struct recording_writer *writer)
{
    struct sink sink = recording_writer_sink(writer);
    struct signals signals = {
        .catalog = {.source = "rig", .period_ns = at(number(words, "period")) - START_NS}};
    add_devices(words, &signals);
    sink.source(sink.self, 0, &signals.catalog);
    sink.start(sink.self, START_NS);
    add_ranks(words, writer);
    add_regions(words, &sink);
    if (signals.catalog.channel_count)
        add_samples(words, &signals, &sink);
    catalog_clear(&signals.catalog);
    if (number(words, "running") > 0)
        return;
    recording_writer_set_exit(writer, (int)number(words, "status"), 0);
    sink.stop(sink.self, at(number(words, "seconds")));
    recording_writer_finish(writer);
}

int main(void)
{
    char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        struct words words = {0};
        for (char *word = strtok(line, "\t\n"); word && words.count < MOST_WORDS;
             word = strtok(NULL, "\t\n"))
            words.items[words.count++] = word;
        if (!(number(&words, "period") >= 1e-6)) {
            fputs("make_recording: each line needs period=SECONDS, of 0.000001 or more\n", stderr);
            return EXIT_FAILURE;
        }
        struct run_info info;
        describe(&words, &info);
        int fd = open(text(&words, "path"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        struct recording_writer *writer = fd < 0 ? NULL : recording_writer_create(fd, &info);
        if (!writer) {
            perror(text(&words, "path"));
            return EXIT_FAILURE;
        }
        record(&words, writer);
        recording_writer_destroy(writer);
        close(fd);
    }
    return EXIT_SUCCESS;
}
