/*
 * Writes recordings of known truth with the real writer. Each line of standard input describes one,
 * as KEY=VALUE words; tests/rig/recordings.py lists them. Power is constant, and read each second.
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
        .host.cpu_count = 1,
        .anchor_ns = START_NS,
        .anchor_unix_ns = (1700000000 + (int64_t)number(words, "start")) * NS_PER_S,
    };
    TEXT_COPY(info->app, text(words, "app"));
    TEXT_COPY(info->run_id, text(words, "id"));
    TEXT_COPY(info->host.name, text(words, "host"));
    TEXT_COPY(info->launch.hosts, text(words, "hosts"));
    TEXT_COPY(info->launch.launcher, info->launch.rank_count ? "slurm" : "");
}

/* Each channel's reading is base + rate * seconds. */
struct signal {
    double base, rate;
};

static void add_devices(const struct words *words, struct catalog *catalog, struct signal *signals)
{
    if (number(words, "watts") > 0) {
        catalog_add_device(catalog, DEVICE_CPU, "package-0");
        catalog_add_channel(catalog, METRIC_ENERGY, 1);
        *signals++ = (struct signal){1, number(words, "watts") * 1e6};
    }
    char *cursor, name[32];
    for (unsigned i = 0; i < MOST_GPUS && (cursor = nth(words, "gpu", i)); i++) {
        snprintf(name, sizeof name, "gpu%.0f", field(&cursor));
        struct device *device = catalog_add_device(catalog, DEVICE_GPU, name);
        snprintf(device->id, sizeof device->id, "GPU-%s-%s", text(words, "host"), name);
        catalog_add_channel(catalog, METRIC_ENERGY, 1);
        *signals++ = (struct signal){1, field(&cursor) * 1e6};
        catalog_add_channel(catalog, METRIC_MEM_USED, 1);
        *signals++ = (struct signal){field(&cursor), 0};
    }
    for (int i = 0; i < MOST_CORES && i < (int)number(words, "cores"); i++) {
        snprintf(name, sizeof name, "cpu%d", i);
        catalog_add_device(catalog, DEVICE_CORE, name);
        catalog_add_channel(catalog, METRIC_FREQUENCY, 1);
        *signals++ = (struct signal){2e6, 0};
    }
}

static int64_t at(double seconds)
{
    return START_NS + (int64_t)(seconds * 1e9 + 0.5);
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

static void record(const struct words *words, struct recording_writer *writer)
{
    struct sink sink = recording_writer_sink(writer);
    struct catalog catalog = {.source = "rig", .period_ns = NS_PER_S};
    struct signal signals[1 + 2 * MOST_GPUS + MOST_CORES] = {{0}};
    struct reading readings[sizeof signals / sizeof *signals];
    add_devices(words, &catalog, signals);
    sink.source(sink.self, 0, &catalog);
    sink.start(sink.self, START_NS);
    add_ranks(words, writer);
    add_regions(words, &sink);
    double length_s = number(words, "seconds");
    for (int tick = 0; catalog.channel_count && tick < length_s + 1; tick++) {
        double seconds = tick < length_s ? tick : length_s;
        for (size_t i = 0; i < catalog.channel_count; i++)
            readings[i] = (struct reading){
                (uint64_t)(signals[i].base + signals[i].rate * seconds + 0.5), true};
        sink.samples(sink.self, at(seconds), &(struct sample){0, readings}, 1);
    }
    catalog_clear(&catalog);
    if (number(words, "running") > 0)
        return;
    recording_writer_set_exit(writer, (int)number(words, "status"), 0);
    sink.stop(sink.self, at(length_s));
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
