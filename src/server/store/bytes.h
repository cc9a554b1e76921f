/* Numbers and texts packed into blobs. A failure is kept, to be looked at once at the end. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A large site passes 2^63 microjoules, or nanoseconds of CPU time, within days. */
__extension__ typedef __int128 wide;

struct bytes {
    uint8_t *data;
    size_t size, room;
    bool failed;
};

void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_number(struct bytes *bytes, wide number);
void bytes_put_text(struct bytes *bytes, const char *text);
/* With its size before it, for reader_section. */
void bytes_put_section(struct bytes *bytes, const struct bytes *section);
void bytes_clear(struct bytes *bytes);

struct reader {
    const uint8_t *at, *end;
    bool bad;
};

static inline struct reader bytes_reader(const struct bytes *bytes)
{
    const uint8_t *data = bytes->data ? bytes->data : (const uint8_t *)"";
    return (struct reader){data, data + bytes->size};
}

static inline bool reader_has_more(const struct reader *reader)
{
    return !reader->bad && reader->at < reader->end;
}

void reader_get(struct reader *reader, void *to, size_t size);
wide reader_number(struct reader *reader);
struct reader reader_section(struct reader *reader);
void reader_text(struct reader *reader, char *to, size_t size);
