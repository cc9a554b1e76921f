/* The binary events for regions; docs/formats.md describes them. Each stands on its own. */
#pragma once

#include "channel/sink.h"

#define MAX_NUMBER_BYTES 10
#define MAX_MARK_BYTES 25
#define MARKS_PER_EVENT 1024
#define MAX_REGION_NAMES (1U << 22)
#define MAX_REGION_TEXT_BYTES 1024

/* These return the end of what they wrote. `before` counts the marks of all earlier events. */
uint8_t *marks_encode(uint8_t *at, uint64_t before, const struct mark *marks, size_t count);
uint8_t *labelled_encode(uint8_t *at, uint64_t number, const char *text);

/* Starts zeroed. */
struct mark_decoder {
    uint32_t *names; /* for each number in the file, the sink's + 1 */
    size_t name_capacity;
    uint32_t name_count;
    uint64_t mark_count;
};

/* Plays an event, letter first, and may read 64 bytes past it. False if it makes no sense. */
bool mark_decoder_play(struct mark_decoder *decoder, const uint8_t *bytes, size_t length,
                       const struct sink *sink);
void mark_decoder_clear(struct mark_decoder *decoder);
