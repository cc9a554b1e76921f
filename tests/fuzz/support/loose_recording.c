#include "support/loose_recording.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "recording/codec.h"
#include "recording/events.h"
#include "recording/layout.h"
#include "recording/mark_codec.h"

struct framer {
    FILE *out;
    uint32_t checksum;
    struct codec *coder, *decoder;
    size_t channel_counts[MAX_SOURCES];
    uint64_t mark_count;
};

static void frame(struct framer *framer, const void *payload, size_t size, bool is_event)
{
    uint8_t head[MAX_NUMBER_BYTES];
    size_t length = 0;
    for (size_t rest = size * 2 + is_event; rest; rest >>= 7)
        head[length++] = (uint8_t)((rest & 0x7f) | (rest > 0x7f) << 7);
    framer->checksum =
        record_checksum(record_checksum(framer->checksum, head, length), payload, size);
    fwrite(head, 1, length, framer->out);
    fwrite(payload, 1, size, framer->out);
    fwrite(&(uint32_t){htole32(framer->checksum)}, 1, CHECKSUM_BYTES, framer->out);
}

static void declare(struct framer *framer, const char *text)
{
    json_object *event = json_tokener_parse(text);
    struct catalog catalog = {0};
    unsigned source;
    if (event && event_to_source(event, &source, &catalog) &&
        codec_add_source(framer->coder, source, &catalog) == 0) {
        CHECK(codec_add_source(framer->decoder, source, &catalog) == 0);
        framer->channel_counts[source] = catalog.channel_count;
    }
    catalog_clear(&catalog);
    json_object_put(event);
}

static struct reading *scan_readings(char **at, size_t count)
{
    struct reading *readings = calloc(count, sizeof *readings);
    CHECK(readings);
    for (size_t i = 0; i < count; i++) {
        char *word = *at + strspn(*at, " ");
        readings[i].raw = strtoull(word, at, 10);
        readings[i].valid = *at != word;
        *at += strcspn(*at, " ");
    }
    return readings;
}

static void check_decoding(struct framer *framer, const uint8_t *bytes, size_t size,
                           int64_t time_ns, const struct sample *samples, size_t count)
{
    struct sample decoded[MAX_SOURCES];
    int64_t decoded_ns;
    CHECK(codec_decode(framer->decoder, bytes, size, &decoded_ns, decoded) == count);
    CHECK(decoded_ns == time_ns);
    for (size_t i = 0; i < count; i++) {
        CHECK(decoded[i].source == samples[i].source);
        for (size_t k = 0; k < framer->channel_counts[samples[i].source]; k++) {
            struct reading was = samples[i].readings[k], is = decoded[i].readings[k];
            CHECK(was.valid == is.valid && (!was.valid || was.raw == is.raw));
        }
    }
}

static void put_samples(struct framer *framer, char *at)
{
    struct sample samples[MAX_SOURCES];
    size_t count = 0;
    int64_t time_ns = strtoll(at, &at, 10);
    for (uint64_t source; (source = strtoull(at, &at, 10)) < MAX_SOURCES && *at++ == ':' &&
                          framer->channel_counts[source] &&
                          (!count || source > samples[count - 1].source);)
        samples[count++] =
            (struct sample){(unsigned)source, scan_readings(&at, framer->channel_counts[source])};
    if (!count)
        return;
    uint8_t *bytes = calloc(1, codec_max_bytes(framer->coder) + CODEC_OVERREAD_BYTES);
    CHECK(bytes);
    size_t size = codec_encode(framer->coder, time_ns, samples, count, bytes);
    CHECK(size <= codec_max_bytes(framer->coder));
    check_decoding(framer, bytes, size, time_ns, samples, count);
    frame(framer, bytes, size, false);
    free(bytes);
    for (size_t i = 0; i < count; i++)
        free((void *)samples[i].readings);
}

static void put_mark(struct framer *framer, bool begins, char *at)
{
    struct mark mark = {.time_ns = strtoll(at, &at, 10), .begins = begins};
    mark.name = (uint32_t)strtoul(at, &at, 10);
    mark.thread = (uint32_t)strtoul(at, &at, 10);
    mark.rank = (uint32_t)strtoul(at, &at, 10);
    uint8_t bytes[1 + MAX_NUMBER_BYTES + 2 * MAX_MARK_BYTES] = {EVENT_MARKS};
    uint8_t *end = marks_encode(bytes + 1, framer->mark_count++, &mark, 1);
    frame(framer, bytes, (size_t)(end - bytes), true);
}

/* A header's settings name files, which must be those of the input. */
static void confine(char *header)
{
    for (char *at = header; (at = strpbrk(at, "/\\"));)
        *at = '_';
}

static void put_line(struct framer *framer, char *line, size_t size)
{
    switch (line[0]) {
    case '@':
        put_samples(framer, line + 1);
        return;
    case '(':
    case ')':
        put_mark(framer, line[0] == '(', line + 1);
        return;
    case '#':
        frame(framer, line + 1, size - 1, false);
        return;
    case '=':
        fwrite(SYNC_MARK, 1, SYNC_MARK_BYTES, framer->out);
        framer->checksum = 0;
        codec_reset(framer->coder);
        codec_reset(framer->decoder);
        return;
    case '!':
        fwrite(line + 1, 1, size - 1, framer->out);
        return;
    case EVENT_HEADER:
        confine(line);
        break;
    case EVENT_SOURCE:
        declare(framer, line + 1);
        break;
    }
    frame(framer, line, size, true);
}

void loose_write(const char *name, const char *lines, size_t size)
{
    char *bytes, *copy = calloc(1, size + 1);
    size_t length;
    struct framer framer = {open_memstream(&bytes, &length), 0, codec_create(), codec_create()};
    CHECK(copy && framer.out && framer.coder && framer.decoder);
    memcpy(copy, lines, size);
    fprintf(framer.out, RECORDING_MAGIC "%c", RECORDING_VERSION);
    for (char *at = copy, *end; (end = memchr(at, '\n', (size_t)(copy + size - at)));
         at = end + 1) {
        *end = '\0';
        if (end > at)
            put_line(&framer, at, (size_t)(end - at));
    }
    fclose(framer.out);
    scratch_write(name, bytes, length);
    codec_destroy(framer.coder);
    codec_destroy(framer.decoder);
    free(bytes);
    free(copy);
}

void loose_write_parts(const struct input *input)
{
    EACH_PART (part, input) {
        const char *suffix = strrchr(part->name, '.');
        if (suffix && strcmp(suffix, ".jwr") == 0)
            loose_write(part->name, part->data, part->size);
        else
            scratch_write(part->name, part->data, part->size);
    }
}
