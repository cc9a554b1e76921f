#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recording/layout.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define MARKS (3 * MARKS_PER_SYNC)
#define NAMES 200

static struct mark written[MARKS];

struct heard {
    char names[NAMES][16];
    uint32_t name_count;
    size_t next; /* the place of the mark that is due */
    uint64_t count, damaged, lost;
    struct recording_outcome outcome;
};

static void on_edge(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
}

static void on_name(void *self, uint32_t name, const char *text)
{
    struct heard *heard = self;
    assert_int_equal(name, heard->name_count++);
    TEXT_COPY(heard->names[name], text);
}

static void on_marks(void *self, const struct mark *marks, size_t count)
{
    struct heard *heard = self;
    for (const struct mark *mark = marks; mark < marks + count; mark++, heard->count++) {
        const struct mark *due = &written[heard->next++];
        assert_true(mark->time_ns == due->time_ns && mark->thread == due->thread &&
                    mark->rank == due->rank && mark->begins == due->begins);
        assert_int_equal(strtoul(heard->names[mark->name], NULL, 10), due->name);
    }
}

static void on_lost(void *self, uint64_t count, const char *reason)
{
    struct heard *heard = self;
    if (strcmp(reason, "of a test") == 0) {
        heard->lost += count;
    } else {
        heard->damaged += count;
        heard->next += count;
    }
}

static struct heard replay(const uint8_t *bytes, size_t count, bool wants_marks)
{
    struct heard heard = {0};
    struct sink sink = {&heard, NULL, NULL, on_edge, on_edge, on_name, on_marks, on_lost};
    if (!wants_marks)
        sink = (struct sink){.start = on_edge, .stop = on_edge};
    struct recording_input input = {-1, bytes, count};
    struct run_info info;
    struct recording_reader *reader;
    assert_int_equal(recording_reader_open(&input, &info, &reader, NULL), 0);
    assert_int_equal(recording_reader_replay(reader, &sink, &heard.outcome, NULL), 0);
    recording_reader_destroy(reader);
    return heard;
}

static uint8_t *bytes;
static size_t byte_count;

static int record(void **state)
{
    (void)state;
    struct recording_writer *writer =
        recording_writer_create(-1, &(struct run_info){.app = "a", .host.name = "n1"});
    struct sink sink = recording_writer_sink(writer);
    sink.start(sink.self, 1);
    for (uint32_t name = 0; name < NAMES; name++) {
        char text[16];
        snprintf(text, sizeof text, "%u", name);
        sink.region_name(sink.self, name, text);
    }
    uint64_t seed = 3;
    for (uint32_t i = 0; i < MARKS; i++) {
        uint64_t bits = next_random(&seed);
        written[i] = (struct mark){
            .time_ns = (int64_t)(i % 500 ? 1000000000000 + i * UINT64_C(1000) + bits % 2000 : i),
            .name = (uint32_t)(bits >> 32) % (i % 50 ? 8 : NAMES),
            .thread = i % 700 ? i / 100 : UINT32_MAX,
            .rank = i / 1000,
            .begins = bits >> 63,
        };
    }
    sink.marks(sink.self, written, 1);
    sink.marks(sink.self, written + 1, MARKS - 1);
    sink.marks_lost(sink.self, UINT64_C(1) << 40, "of a test");
    sink.stop(sink.self, 2);
    recording_writer_finish(writer);
    const uint8_t *unsaved = recording_writer_unsaved(writer, &byte_count);
    bytes = malloc(byte_count);
    if (bytes)
        memcpy(bytes, unsaved, byte_count);
    recording_writer_destroy(writer);
    return !bytes;
}

static void marks_come_back_exactly_from_a_few_bytes_each(void **state)
{
    (void)state;
    struct heard heard = replay(bytes, byte_count, true);
    assert_int_equal(heard.count, MARKS);
    assert_int_equal(heard.name_count, NAMES);
    assert_int_equal(heard.lost, UINT64_C(1) << 40);
    assert_true(heard.outcome.complete && !heard.outcome.damaged_places);
    assert_true(byte_count < 4 * MARKS);
}

static void a_sink_without_regions_passes_over_them(void **state)
{
    (void)state;
    struct heard heard = replay(bytes, byte_count, false);
    assert_true(heard.outcome.complete && !heard.outcome.damaged_places);
}

static void a_cut_keeps_the_marks_before_it(void **state)
{
    (void)state;
    for (size_t tenth = 1; tenth < 10; tenth++) {
        struct heard heard = replay(bytes, byte_count * tenth / 10, true);
        assert_near(heard.count, (double)(MARKS * tenth) / 10, 3000);
        assert_false(heard.outcome.complete || heard.outcome.damaged_places);
    }
}

static void damage_costs_counted_marks_up_to_the_next_sync_mark(void **state)
{
    (void)state;
    bytes[1000] ^= 1;
    struct heard heard = replay(bytes, byte_count, true);
    bytes[1000] ^= 1;
    assert_int_equal(heard.outcome.damaged_places, 1);
    assert_int_equal(heard.damaged, MARKS_PER_SYNC);
    assert_int_equal(heard.count + heard.damaged, MARKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_come_back_exactly_from_a_few_bytes_each),
        cmocka_unit_test(a_sink_without_regions_passes_over_them),
        cmocka_unit_test(a_cut_keeps_the_marks_before_it),
        cmocka_unit_test(damage_costs_counted_marks_up_to_the_next_sync_mark),
    };
    int failures = cmocka_run_group_tests(tests, record, NULL);
    free(bytes);
    return failures;
}
