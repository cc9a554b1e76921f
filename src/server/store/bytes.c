#include "server/store/bytes.h"

#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide_bits;

#define MOST_NUMBER_BYTES 19

static bool make_room(struct bytes *bytes, size_t size)
{
    if (!bytes->failed && bytes->size + size > bytes->room) {
        size_t room = 2 * (bytes->size + size) + 256;
        uint8_t *grown = realloc(bytes->data, room);
        bytes->failed = !grown;
        if (grown)
            *bytes = (struct bytes){grown, bytes->size, room};
    }
    return !bytes->failed;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
    if (!size || !make_room(bytes, size))
        return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

/* Seven bits to a byte, the lowest first; the lowest of all is the sign. */
void bytes_put_number(struct bytes *bytes, wide number)
{
    if (!make_room(bytes, MOST_NUMBER_BYTES))
        return;
    uint8_t *at = bytes->data + bytes->size;
    wide_bits bits = number < 0 ? ~((wide_bits)number << 1) : (wide_bits)number << 1;
    for (; bits > 127; bits >>= 7)
        *at++ = (uint8_t)bits | 128;
    *at++ = (uint8_t)bits;
    bytes->size = (size_t)(at - bytes->data);
}

void bytes_put_section(struct bytes *bytes, const struct bytes *section)
{
    bytes->failed |= section->failed;
    bytes_put_number(bytes, section->size);
    bytes_put(bytes, section->data, section->size);
}

void bytes_put_text(struct bytes *bytes, const char *text)
{
    bytes_put(bytes, text, strlen(text) + 1);
}

void bytes_clear(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

void reader_get(struct reader *reader, void *to, size_t size)
{
    reader->bad |= size > (size_t)(reader->end - reader->at);
    if (reader->bad) {
        memset(to, 0, size);
        return;
    }
    memcpy(to, reader->at, size);
    reader->at += size;
}

wide reader_number(struct reader *reader)
{
    uint64_t low = 0;
    const uint8_t *at = reader->at;
    for (int shift = 0; shift < 63 && at < reader->end; shift += 7) {
        low |= (uint64_t)(*at & 127) << shift;
        if (*at++ < 128) {
            reader->at = at;
            return low & 1 ? ~(int64_t)(low >> 1) : (int64_t)(low >> 1);
        }
    }
    wide_bits bits = low;
    for (int shift = 63; shift < 128 && at < reader->end; shift += 7) {
        bits |= (wide_bits)(*at & 127) << shift;
        if (*at++ < 128) {
            reader->at = at;
            return bits & 1 ? ~(wide)(bits >> 1) : (wide)(bits >> 1);
        }
    }
    reader->bad = true;
    return 0;
}

struct reader reader_section(struct reader *reader)
{
    wide size = reader_number(reader);
    reader->bad |= size < 0 || size > reader->end - reader->at;
    struct reader section = {reader->at, reader->at + (reader->bad ? 0 : (size_t)size),
                             reader->bad};
    reader->at = section.end;
    return section;
}

void reader_text(struct reader *reader, char *to, size_t size)
{
    size_t length = strnlen((const char *)reader->at, (size_t)(reader->end - reader->at));
    reader->bad |= length >= size;
    reader_get(reader, to, reader->bad ? 1 : length + 1);
}
