#include "recording/mark_codec.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "recording/events.h"
#include "recording/layout.h"

#define BEGINS 1U
#define OTHER_THREAD 2U

static inline uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint64_t get_number(const uint8_t **at)
{
    uint64_t value = 0;
#pragma GCC unroll 10
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

uint8_t *marks_encode(uint8_t *at, uint64_t before, const struct mark *marks, size_t count)
{
    struct mark last = {0};
    at = put_number(at, before);
    for (size_t i = 0; i < count; i++) {
        struct mark mark = marks[i];
        bool other = mark.thread != last.thread || mark.rank != last.rank;
        at = put_number(at, (uint64_t)mark.name << 2 | (other ? OTHER_THREAD : 0) | mark.begins);
        if (other)
            at = put_number(put_number(at, mark.thread), mark.rank);
        uint64_t step = (uint64_t)mark.time_ns - (uint64_t)last.time_ns;
        at = put_number(at, step << 1 ^ -(step >> 63));
        last = mark;
    }
    return at;
}

uint8_t *labelled_encode(uint8_t *at, uint64_t number, const char *text)
{
    return mempcpy(put_number(at, number), text, strnlen(text, MAX_REGION_TEXT_BYTES - 1));
}

static bool play_marks(struct mark_decoder *decoder, uint64_t before, const uint8_t *at,
                       const uint8_t *end, const struct sink *sink)
{
    struct mark marks[MARKS_PER_EVENT];
    size_t count = 0;
    uint64_t time_ns = 0, thread = 0, rank = 0;
    while (at < end && count < MARKS_PER_EVENT) {
        uint64_t code = get_number(&at), name = code >> 2;
        if (code & OTHER_THREAD) {
            thread = get_number(&at);
            rank = get_number(&at);
            if ((thread | rank) > UINT32_MAX)
                return false;
        }
        uint64_t step = get_number(&at);
        time_ns += step >> 1 ^ -(step & 1);
        if (time_ns > MAX_TIME_NS || name >= decoder->name_capacity || !decoder->names[name])
            return false;
        marks[count++] = (struct mark){(int64_t)time_ns, decoder->names[name] - 1, (uint32_t)thread,
                                       (uint32_t)rank, code & BEGINS};
    }
    if (at != end || !count || before < decoder->mark_count || before > INT64_MAX)
        return false;
    if (before > decoder->mark_count)
        sink->marks_lost(sink->self, before - decoder->mark_count, "the recording is damaged");
    decoder->mark_count = before + count;
    sink->marks(sink->self, marks, count);
    return true;
}

/* Damage can take some names, and the sink's must count up all the same. */
static bool play_name(struct mark_decoder *decoder, uint64_t number, const char *text,
                      const struct sink *sink)
{
    if (number >= MAX_REGION_NAMES)
        return false;
    while (number >= decoder->name_capacity) {
        if (!ARRAY_ADD(decoder->names, decoder->name_capacity))
            return false;
    }
    if (!decoder->names[number]) {
        sink->region_name(sink->self, decoder->name_count, text);
        decoder->names[number] = ++decoder->name_count;
    }
    return true;
}

bool mark_decoder_play(struct mark_decoder *decoder, const uint8_t *bytes, size_t length,
                       const struct sink *sink)
{
    const uint8_t *at = bytes + 1, *end = bytes + length;
    uint64_t number = get_number(&at);
    if (bytes[0] == EVENT_MARKS)
        return play_marks(decoder, number, at, end, sink);
    char raw[MAX_REGION_TEXT_BYTES] = "", text[MAX_REGION_TEXT_BYTES];
    if (at > end || (size_t)(end - at) >= sizeof raw)
        return false;
    memcpy(raw, at, (size_t)(end - at));
    TEXT_COPY(text, raw);
    if (bytes[0] == EVENT_NAME)
        return play_name(decoder, number, text, sink);
    sink->marks_lost(sink->self, number, text);
    return true;
}

void mark_decoder_clear(struct mark_decoder *decoder)
{
    free(decoder->names);
    *decoder = (struct mark_decoder){0};
}
