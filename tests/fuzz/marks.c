/*
 * The pool of marks, as a user's process may leave it, into a recording and a report. Each part
 * changes the pool by its lines, and the pool is then drained.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "recording/writer.h"
#include "sampler/pool_reader.h"
#include "support/cli.h"

#define MOST_DRAINS 8

static void change(struct mark_pool *pool, char *line)
{
    const char *verb = strsep(&line, " ");
    uint64_t n[5] = {0};
    for (size_t i = 0; line && i < 5; i++)
        n[i] = strtoull(line, &line, 10);
    uint64_t head = head_make((uint32_t)n[1], (uint32_t)n[2], (uint32_t)n[3]);
    if (strcmp(verb, "streams") == 0) {
        pool->header.stream_count = (uint32_t)n[0];
    } else if (strcmp(verb, "lost") == 0) {
        pool->header.lost[n[0] % POOL_LOSSES] = n[1];
    } else if (strcmp(verb, "head") == 0) {
        pool->tracks[n[0] % POOL_TRACKS].head = head;
    } else if (strcmp(verb, "link") == 0) {
        pool->links[n[0] % POOL_CHUNKS] = head;
    } else if (strcmp(verb, "name") == 0 && line) {
        memcpy(pool->names[n[0] % POOL_NAMES].text, line, strnlen(line, POOL_NAME_BYTES));
    } else if (strcmp(verb, "slot") == 0) {
        struct pool_slot *slot = &pool->chunks[n[0] % POOL_CHUNKS][n[1] % CHUNK_SLOTS];
        slot->time_ns = (int64_t)n[2];
        slot->stream = (uint32_t)n[3];
        slot->tag = (uint32_t)n[4];
    }
}

static void drain(const struct input *input, const struct sink *sink)
{
    static struct mark_outlet outlet;
    struct mark_pool *pool = mmap(NULL, sizeof *pool, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pool != MAP_FAILED);
    madvise(pool, sizeof *pool, MADV_NOHUGEPAGE);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    outlet = (struct mark_outlet){sink, &mutex};
    struct pool_reader *reader = pool_reader_create(pool, 0, &outlet);
    size_t count = input->count < MOST_DRAINS ? input->count : MOST_DRAINS;
    for (size_t i = 0; i < count; i++) {
        char *copy = strdup(input->parts[i].data), *rest = copy;
        for (char *line; (line = strsep(&rest, "\n"));)
            change(pool, line);
        free(copy);
        pool_reader_drain(reader, i + 1 == count);
    }
    pool_reader_destroy(reader);
    munmap(pool, sizeof *pool);
}

/* 100 W, in the clock's first second. */
void fuzz_target(const struct input *input)
{
    static const struct run_info info = {.host = {.name = "n1"}};
    int fd = open("n1.jwr", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct recording_writer *writer = recording_writer_create(fd, &info);
    CHECK(fd >= 0 && writer);
    struct sink sink = recording_writer_sink(writer);
    struct catalog catalog = {"rapl", .period_ns = NS_PER_S};
    catalog_add_device(&catalog, DEVICE_CPU, "package-0");
    catalog_add_channel(&catalog, METRIC_ENERGY, 1000000);
    sink.source(sink.self, 0, &catalog);
    catalog_clear(&catalog);
    sink.samples(sink.self, 0, &(struct sample){0, &(struct reading){1, true}}, 1);
    sink.start(sink.self, 0);
    drain(input, &sink);
    recording_writer_set_exit(writer, 0, 0);
    sink.stop(sink.self, NS_PER_S);
    sink.samples(sink.self, NS_PER_S, &(struct sample){0, &(struct reading){101, true}}, 1);
    CHECK(recording_writer_finish(writer) == 0);
    recording_writer_destroy(writer);
    close(fd);
    cli_report(&(struct input){input->parts, 0}, "n1.jwr");
    /* Whatever the program does to its marks, the run's own figure stands. */
    CHECK(strstr(transcript_since(0), "\"total\": 100"));
    CHECK(strstr(transcript_since(0), "\"complete\": true"));
}
