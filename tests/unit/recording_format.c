#include "random_run.h"

#include <errno.h>
#include <stdio.h>

/* A sink that fails on anything that was not written, and notes which ticks came back. */
struct witness {
    const struct random_run *run;
    bool seen[RUN_MAX_TICKS];
    size_t next, seen_count, sources, starts;
    struct run_info info;
    struct recording_outcome outcome;
};

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct witness *witness = self;
    struct catalog truth;
    size_t index = source == run_sources[0] ? 0 : source == run_sources[1] ? 1 : 2;
    assert_int_equal(source, run_sources[index]);
    run_catalog(index, &truth);
    assert_string_equal(catalog->source, truth.source);
    assert_int_equal(catalog->period_ns, truth.period_ns);
    assert_int_equal(catalog->device_count, truth.device_count);
    for (size_t i = 0; i < truth.device_count; i++)
        assert_int_equal(catalog->devices[i].kind, truth.devices[i].kind);
    assert_int_equal(catalog->channel_count, RUN_CHANNELS);
    assert_memory_equal(catalog->channels, truth.channels, RUN_CHANNELS * sizeof *truth.channels);
    assert_string_equal(catalog->warnings.items[0], truth.warnings.items[0]);
    catalog_clear(&truth);
    witness->sources++;
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct witness *witness = self;
    const struct random_run *run = witness->run;
    while (witness->next < run->tick_count && run->ticks[witness->next].time_ns != time_ns)
        witness->next++;
    assert_true(witness->next < run->tick_count);
    const struct run_tick *tick = &run->ticks[witness->next];
    bool same = count == tick->count;
    for (size_t i = 0; same && i < count; i++) {
        same = samples[i].source == tick->sources[i];
        for (size_t c = 0; same && c < RUN_CHANNELS; c++) {
            struct reading got = samples[i].readings[c], truth = tick->readings[i][c];
            same = got.valid == truth.valid && (!got.valid || got.raw == truth.raw);
        }
    }
    if (!same)
        fail_msg("tick %zu came back changed", witness->next);
    witness->seen[witness->next++] = true;
    witness->seen_count++;
}

static void on_start(void *self, int64_t time_ns)
{
    assert_int_equal(time_ns, RUN_START_NS);
    ((struct witness *)self)->starts++;
}

static void on_stop(void *self, int64_t time_ns)
{
    assert_int_equal(time_ns, ((struct witness *)self)->run->stop_ns);
}

static int read_input(const struct random_run *run, struct recording_input input,
                      struct witness *witness)
{
    *witness = (struct witness){.run = run};
    struct recording_reader *reader;
    struct error err;
    int rc = recording_reader_open(&input, &witness->info, &reader, &err);
    if (rc < 0)
        return rc;
    struct sink sink = {witness, on_source, on_samples, on_start, on_stop};
    assert_int_equal(recording_reader_replay(reader, &sink, &witness->outcome, &err), 0);
    recording_reader_destroy(reader);
    return 0;
}

static int read_bytes(const struct random_run *run, const uint8_t *bytes, size_t size,
                      struct witness *witness)
{
    return read_input(run, (struct recording_input){-1, bytes, size}, witness);
}

static size_t ticks_within(const struct random_run *run, size_t size)
{
    size_t count = 0;
    while (count < run->tick_count && run->ticks[count].end <= size)
        count++;
    return count;
}

/* The first sync mark that begins at or after the offset, or the end. */
static size_t next_sync(const struct random_run *run, size_t offset)
{
    const uint8_t *mark =
        memmem(run->bytes + offset, run->size - offset, SYNC_MARK, SYNC_MARK_BYTES);
    return mark ? (size_t)(mark - run->bytes) : run->size;
}

static void the_checksum_is_crc32c(void **state)
{
    (void)state;
    const uint8_t *digits = (const uint8_t *)"123456789";
    for (size_t split = 0; split <= 9; split++)
        assert_int_equal(
            record_checksum(record_checksum(0, digits, split), digits + split, 9 - split),
            0xe3069283);
}

static void the_header_and_the_end_come_back(void **state)
{
    (void)state;
    struct random_run *run = run_create((struct run_plan){.seed = 1, .ticks = 3});
    struct witness witness;
    assert_int_equal(read_bytes(run, run->bytes, run->size, &witness), 0);
    assert_string_equal(witness.info.app, "train");
    assert_string_equal(witness.info.run_id, "4711");
    assert_string_equal(witness.info.command, "python 'a \"b\".py'");
    assert_string_equal(witness.info.host.name, "n1");
    assert_int_equal(witness.info.round, 2);
    assert_int_equal(witness.info.host.allocated_cpus, 4);
    assert_near(witness.info.host.cpu_rated_w, 120.5, 0);
    assert_int_equal(witness.info.anchor_unix_ns, 1762074000123456789);
    assert_int_equal(witness.info.setting_count, 1);
    assert_string_equal(witness.info.settings[0].value, "1.5");
    assert_int_equal(witness.outcome.end.exit_status, 143);
    assert_int_equal(witness.outcome.end.signal, 15);
    run_destroy(run);
}

static void random_samples_come_back_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        struct random_run *run = run_create((struct run_plan){
            .seed = seed, .ticks = 3500, .last_source_at = (seed - 1) * 128, .extremes = seed % 3});
        assert_true(next_sync(run, next_sync(run, 0) + 1) < run->size);
        /* The first part is on disk and the rest in memory, as after a full disk. */
        size_t saved = run->size * (seed - 1) / 23;
        FILE *file = tmpfile();
        assert_non_null(file);
        assert_int_equal(fwrite(run->bytes, 1, saved, file), saved);
        assert_int_equal(fflush(file), 0);
        struct witness witness;
        struct recording_input input = {fileno(file), run->bytes + saved, run->size - saved};
        assert_int_equal(read_input(run, input, &witness), 0);
        assert_int_equal(witness.seen_count, 3500);
        assert_int_equal(witness.sources, RUN_SOURCES);
        assert_int_equal(witness.starts, 1);
        assert_true(witness.outcome.complete);
        assert_int_equal(witness.outcome.damaged_places, 0);
        fclose(file);
        run_destroy(run);
    }
}

static void check_every_cut(struct run_plan plan)
{
    struct random_run *run = run_create(plan);
    for (size_t cut = 0; cut <= run->size; cut++) {
        struct witness witness;
        int rc = read_bytes(run, run->bytes, cut, &witness);
        size_t whole = ticks_within(run, cut);
        if (rc != (cut < run->header_end ? -ENODATA : 0) || witness.seen_count != whole ||
            witness.next != whole || witness.outcome.damaged_places ||
            witness.outcome.complete != (cut == run->size) ||
            witness.outcome.end.known != (cut >= run->stop_end))
            fail_msg("seed %d, cut at %zu of %zu: rc %d, %zu ticks of %zu", (int)plan.seed, cut,
                     run->size, rc, witness.seen_count, whole);
    }
    run_destroy(run);
}

static void a_cut_at_any_byte_keeps_the_whole_records_before_it(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 2; seed++)
        check_every_cut((struct run_plan){
            .seed = seed, .ticks = 30, .last_source_at = seed * 9, .extremes = true});
}

/* Every byte around the mark: each cut costs a reading of the thousand records before it. */
static void a_cut_around_a_sync_mark_keeps_the_records_before_it(void **state)
{
    (void)state;
    struct random_run *run = run_create((struct run_plan){.seed = 3, .ticks = 1100});
    size_t mark = next_sync(run, 0);
    assert_true(mark + 200 < run->size);
    for (size_t cut = mark - 100; cut < mark + 200; cut++) {
        struct witness witness;
        assert_int_equal(read_bytes(run, run->bytes, cut, &witness), 0);
        assert_int_equal(witness.seen_count, ticks_within(run, cut));
        assert_int_equal(witness.next, witness.seen_count);
        assert_int_equal(witness.outcome.damaged_places, 0);
        assert_false(witness.outcome.complete);
    }
    run_destroy(run);
}

/* The witness itself fails on a wrong value. */
static void read_flipped(const struct random_run *run, size_t at, uint64_t *seed,
                         struct witness *witness)
{
    uint8_t *copy = test_malloc(run->size);
    memcpy(copy, run->bytes, run->size);
    copy[at] ^= (uint8_t)(1 + next_random(seed) % 255);
    assert_int_equal(read_bytes(run, copy, run->size, witness) < 0, at < run->header_end);
    test_free(copy);
}

static void a_flip_of_any_byte_gives_no_wrong_value(void **state)
{
    (void)state;
    uint64_t seed = 4;
    struct random_run *run = run_create(
        (struct run_plan){.seed = seed, .ticks = 30, .last_source_at = 9, .extremes = true});
    for (size_t at = 0; at < run->size; at++) {
        struct witness witness;
        read_flipped(run, at, &seed, &witness);
        assert_int_equal(witness.seen_count, ticks_within(run, at));
        assert_true(!witness.outcome.complete || witness.outcome.damaged_places);
    }
    run_destroy(run);
}

static void reading_resumes_at_the_next_sync_mark(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct random_run *run = run_create((struct run_plan){.seed = seed, .ticks = 2100});
    size_t first = run->ticks[0].end, mark = next_sync(run, 0), last = next_sync(run, mark + 1);
    for (size_t i = 0; i < 200; i++) {
        size_t at = i < 50 ? mark - 10 + i : first + next_random(&seed) % (last - first);
        struct witness witness;
        read_flipped(run, at, &seed, &witness);
        size_t lost_from = ticks_within(run, at),
               lost_to = ticks_within(run, next_sync(run, at + 1));
        for (size_t tick = 0; tick < run->tick_count; tick++) {
            if (witness.seen[tick] != (tick < lost_from || tick >= lost_to))
                fail_msg("flip at %zu: tick %zu is wrongly kept or lost", at, tick);
        }
        assert_int_equal(witness.starts, 1);
        assert_int_equal(witness.outcome.damaged_places, 1);
        assert_true(witness.outcome.first_damage_at <= at);
        assert_true(witness.outcome.complete);
    }
    run_destroy(run);
}

static void damage_before_a_late_source_loses_only_its_own_stretch(void **state)
{
    (void)state;
    uint64_t seed = 6;
    struct random_run *run =
        run_create((struct run_plan){.seed = seed, .ticks = 2100, .last_source_at = 20});
    struct witness witness;
    read_flipped(run, run->ticks[10].end - 1, &seed, &witness);
    assert_int_equal(witness.seen_count, 10 + run->tick_count - RECORDS_PER_SYNC);
    assert_true(witness.outcome.complete);
    run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_crc32c),
        cmocka_unit_test(the_header_and_the_end_come_back),
        cmocka_unit_test(random_samples_come_back_exactly),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_records_before_it),
        cmocka_unit_test(a_cut_around_a_sync_mark_keeps_the_records_before_it),
        cmocka_unit_test(a_flip_of_any_byte_gives_no_wrong_value),
        cmocka_unit_test(reading_resumes_at_the_next_sync_mark),
        cmocka_unit_test(damage_before_a_late_source_loses_only_its_own_stretch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
