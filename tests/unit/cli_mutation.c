/* Recordings that pass their checksums and make no sense. The sanitizers are the main judge. */
#include "random_run.h"

#include <endian.h>

#include "report/report.h"

struct span {
    size_t begin, payload, checksum;
};

static size_t find_records(const struct random_run *run, struct span *records)
{
    size_t count = 0;
    for (size_t at = RECORDING_MAGIC_BYTES; at < run->size; count++) {
        size_t begin = at, head = 0;
        do
            head |= (size_t)(run->bytes[at] & 0x7f) << 7 * (at - begin);
        while (run->bytes[at++] & 0x80);
        records[count] = (struct span){begin, at, at + (head >> 1)};
        at = records[count].checksum + CHECKSUM_BYTES;
    }
    return count;
}

/* A random byte mostly breaks an event's JSON, so most changes there go to its numbers. */
static void mutate(uint8_t *bytes, struct span record, uint64_t *seed)
{
    size_t at = record.payload + next_random(seed) % (record.checksum - record.payload);
    if (!(bytes[record.begin] & 1) || next_random(seed) % 8 == 0) {
        bytes[at] = (uint8_t)next_random(seed);
        return;
    }
    while (at + 1 < record.checksum && (bytes[at] < '0' || bytes[at] > '9'))
        at++;
    bytes[at] = (uint8_t) "0123456789-"[next_random(seed) % 11];
}

static void draw(struct host_result *host)
{
    struct report_round round = {.hosts = host, .host_count = 1, .usage = host->usage};
    struct report report = {.hosts = host,
                            .host_count = 1,
                            .rounds = &round,
                            .round_count = 1,
                            .usage = host->usage,
                            .on_terminal = true};
    FILE *out = fopen("/dev/null", "we");
    assert_non_null(out);
    report_write_html(&report, out);
    report_write_text(&report, out);
    fclose(out);
}

/* Whether the recording gave an energy. */
static bool analyse(const uint8_t *bytes, size_t size, uint64_t *seed)
{
    struct run_info info;
    struct recording_reader *reader;
    struct error err = {""};
    if (recording_reader_open(&(struct recording_input){-1, bytes, size}, &info, &reader, &err) <
        0) {
        assert_string_not_equal(err.text, "");
        return false;
    }
    uint64_t dice = next_random(seed);
    struct analysis_options options = {.from_ns =
                                           dice & 1 ? RUN_START_NS + 2 * NS_PER_S : INT64_MIN,
                                       .to_ns = dice & 2 ? RUN_START_NS + 9 * NS_PER_S : INT64_MAX,
                                       .use_model = dice & 4,
                                       .detail = dice & 56 ? DETAIL_NONE : DETAIL_FULL,
                                       .cpu_rated_w = NAN,
                                       .socket_idle_w = NAN};
    struct host_analysis *analysis = host_analysis_create(&info.host, &options);
    struct sink sink = host_analysis_sink(analysis);
    struct recording_outcome outcome;
    struct host_result result;
    assert_int_equal(recording_reader_replay(reader, &sink, &outcome, &err), 0);
    assert_int_equal(host_analysis_finish(analysis, &result), 0);
    struct usage usage = result.usage;
    if (options.detail)
        draw(&result);
    host_result_clear(&result);
    host_analysis_destroy(analysis);
    recording_reader_destroy(reader);
    assert_true(usage.runtime_s >= 0);
    assert_false(usage.coverage < 0 || usage.coverage > 1);
    return usage.total.basis != BASIS_NONE;
}

static void mutated_recordings_are_analysed_safely(void **state)
{
    (void)state;
    size_t tried = 0, analysed = 0;
    for (uint64_t plan = 1; plan <= 20; plan++) {
        struct random_run *run = run_create((struct run_plan){
            .seed = plan, .ticks = 30, .last_source_at = plan % 5, .extremes = plan % 2});
        struct span records[64];
        size_t count = find_records(run, records);
        uint8_t *bytes = test_malloc(run->size);
        for (uint64_t seed = plan * 7919; count && tried < plan * 200; tried++) {
            memcpy(bytes, run->bytes, run->size);
            for (uint64_t changes = 1 + next_random(&seed) % 3; changes; changes--)
                mutate(bytes, records[next_random(&seed) % (tried % 2 ? count : 6)], &seed);
            uint32_t checksum = 0;
            for (const struct span *record = records; record < records + count; record++) {
                checksum = record_checksum(checksum, bytes + record->begin,
                                           record->checksum - record->begin);
                memcpy(bytes + record->checksum, &(uint32_t){htole32(checksum)}, CHECKSUM_BYTES);
            }
            analysed += analyse(bytes, run->size, &seed);
        }
        test_free(bytes);
        run_destroy(run);
    }
    /* Otherwise the mutations stop at the door, and prove nothing. */
    assert_true(analysed > tried / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutated_recordings_are_analysed_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
