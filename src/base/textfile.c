#include "base/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utf8.h"

#define START_BYTES 8192

/* There is always room for a NUL after the data. */
struct bytes {
    unsigned char *data;
    size_t length;
};

enum encoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG
};

/* With no byte-order mark, UTF-16 shows by the zero half of each ASCII character. */
static enum encoding find_encoding(const struct bytes *file)
{
    const unsigned char *data = file->data;
    if (file->length < 2)
        return UTF8;
    if (data[0] == 0xff && data[1] == 0xfe)
        return UTF16_LITTLE;
    if (data[0] == 0xfe && data[1] == 0xff)
        return UTF16_BIG;
    size_t pairs = file->length < 512 ? file->length / 2 : 256, little = 0, big = 0;
    for (size_t i = 0; i < pairs; i++) {
        little += data[2 * i] && !data[2 * i + 1];
        big += !data[2 * i] && data[2 * i + 1];
    }
    return little * 4 > pairs * 3 ? UTF16_LITTLE : big * 4 > pairs * 3 ? UTF16_BIG : UTF8;
}

/* Whether the start already shows what tidy would find, as that of an archive or /dev/zero does. */
static bool begins_as_binary(const struct bytes *file)
{
    const unsigned char *zero = memchr(file->data, '\0', START_BYTES);
    if (!zero || find_encoding(file) != UTF8)
        return false;
    const unsigned char *at = zero, *end = file->data + START_BYTES;
    while (at < end && (!*at || *at == 0x1a))
        at++;
    return at < end || zero == file->data;
}

/* Follows the last line's length over a piece that was just read. False if a line is too long. */
static bool measure_lines(const unsigned char *piece, size_t length, size_t *line_bytes)
{
    size_t head = 0, tail = length;
    while (head < length && piece[head] != '\n' && piece[head] != '\r')
        head++;
    while (tail > head && piece[tail - 1] != '\n' && piece[tail - 1] != '\r')
        tail--;
    /* The zeros that a crash leaves at the end are no line. */
    bool is_padding = length > 1 && !piece[length - 1] && !piece[length - 2];
    bool fits = *line_bytes + head <= TEXTFILE_MAX_LINE_BYTES || is_padding;
    *line_bytes = head == length ? *line_bytes + length : length - tail;
    return fits;
}

static bool grow(struct bytes *file, size_t capacity)
{
    unsigned char *larger = realloc(file->data, capacity + 1);
    file->data = larger ? larger : file->data;
    return larger != NULL;
}

/* In pieces no longer than a line may be, so that the wrong kind of file is soon refused. */
static int read_all(int fd, size_t max_bytes, bool has_lines, struct bytes *file)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > max_bytes)
        return -EFBIG;
    for (size_t capacity = 0, line_bytes = 0;;) {
        if (file->length == capacity) {
            capacity = capacity ? capacity * 2 : expected + 4096;
            capacity = capacity > max_bytes ? max_bytes + 1 : capacity;
            if (!grow(file, capacity))
                return -ENOMEM;
        }
        size_t before = file->length, room = capacity - before;
        ssize_t got = read(fd, file->data + before,
                           room < TEXTFILE_MAX_LINE_BYTES ? room : TEXTFILE_MAX_LINE_BYTES);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return -errno;
        file->length += got < 0 ? 0 : (size_t)got;
        if (file->length > max_bytes)
            return -EFBIG;
        if (before < START_BYTES && file->length >= START_BYTES && begins_as_binary(file))
            return -EILSEQ;
        if (has_lines && !measure_lines(file->data + before, file->length - before, &line_bytes))
            return -E2BIG;
    }
}

static void put_utf8(struct bytes *to, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    to->data[to->length++] = (unsigned char)(leads[more] | code >> (6 * more));
    while (more--)
        to->data[to->length++] = (unsigned char)(0x80 | (code >> (6 * more) & 0x3f));
}

static uint32_t utf16_unit(const unsigned char *at, enum encoding encoding)
{
    return encoding == UTF16_BIG ? (uint32_t)at[0] << 8 | at[1] : (uint32_t)at[1] << 8 | at[0];
}

static void from_utf16(const struct bytes *from, enum encoding encoding, struct bytes *to)
{
    for (size_t i = 0; i + 1 < from->length; i += 2) {
        uint32_t code = utf16_unit(from->data + i, encoding);
        if (code >> 10 == 0x36 && i + 3 < from->length) {
            uint32_t low = utf16_unit(from->data + i + 2, encoding);
            if (low >> 10 == 0x37) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                i += 2;
            }
        }
        put_utf8(to, code >> 11 == 0x1b ? 0xfffd : code);
    }
}

/* The length of the UTF-8 character here, or 0 if it is not one. A NUL follows the data. */
static size_t utf8_length(const unsigned char *at)
{
    uint32_t code;
    return utf8_decode((const char *)at, &code);
}

/* How much of the start is surely ASCII, found eight bytes at a time. */
static size_t skip_ascii(const struct bytes *file)
{
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= file->length; at += sizeof word) {
        memcpy(&word, file->data + at, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    return at;
}

static size_t count_stray_bytes(const struct bytes *file)
{
    size_t count = 0;
    for (size_t i = skip_ascii(file); i < file->length;) {
        size_t length = utf8_length(file->data + i);
        count += !length;
        i += length ? length : 1;
    }
    return count;
}

/* Byte by byte, so that a UTF-8 file with one line pasted from elsewhere keeps the rest. */
static void from_windows_1252(const struct bytes *from, struct bytes *to)
{
    static const uint16_t from_0x80[32] = {
        0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};
    for (size_t i = 0; i < from->length;) {
        size_t length = utf8_length(from->data + i);
        if (length) {
            memcpy(to->data + to->length, from->data + i, length);
            to->length += length;
            i += length;
        } else {
            unsigned char byte = from->data[i++];
            put_utf8(to, byte < 0xa0 ? from_0x80[byte - 0x80] : byte);
        }
    }
}

static int convert_to_utf8(struct bytes *file)
{
    file->data[file->length] = '\0';
    enum encoding encoding = find_encoding(file);
    size_t growth = encoding == UTF8 ? 2 * count_stray_bytes(file) : file->length / 2;
    if (!growth)
        return 0;
    struct bytes converted = {.data = calloc(file->length + growth + 1, 1)};
    if (!converted.data)
        return -ENOMEM;
    if (encoding == UTF8)
        from_windows_1252(file, &converted);
    else
        from_utf16(file, encoding, &converted);
    free(file->data);
    *file = converted;
    return 0;
}

static int tidy(struct bytes *file)
{
    unsigned char *data = file->data;
    /* A crash leaves zeros at the end of a file, and DOS a Ctrl-Z. */
    size_t end = file->length;
    while (end && (data[end - 1] == '\0' || data[end - 1] == 0x1a))
        end--;
    if (memchr(data, '\0', end) || (!end && file->length > 1))
        return -EILSEQ;
    data[end] = '\0';
    size_t used = strcspn((const char *)data, "\r\xef");
    for (size_t i = used; i < end; i++) {
        /* Files joined by cat have byte-order marks in the middle too. */
        if (data[i] == 0xef && data[i + 1] == 0xbb && data[i + 2] == 0xbf)
            i += 2;
        else if (data[i] != '\r')
            data[used++] = data[i];
        else if (data[i + 1] != '\n')
            data[used++] = '\n';
    }
    data[used] = '\0';
    file->length = used;
    return 0;
}

static int explain(int code, const char *path, size_t max_bytes, struct error *err)
{
    if (code == -EILSEQ)
        return error_set(err, code, "%s is not a text file; unpack it, or save it as text", path);
    if (code == -E2BIG)
        return error_set(err, code, "%s has a line longer than the limit of %zu MiB", path,
                         TEXTFILE_MAX_LINE_BYTES >> 20);
    if (code == -EFBIG && max_bytes >= 1 << 20)
        return error_set(err, code, "%s is larger than the limit of %zu MiB", path,
                         max_bytes >> 20);
    if (code == -EFBIG)
        return error_set(err, code, "%s is larger than the limit of %zu bytes", path, max_bytes);
    return error_set(err, code, "cannot read %s: %s", path, strerror(-code));
}

static int read_text(const char *path, size_t max_bytes, bool has_lines, char **text,
                     size_t *length, struct error *err)
{
    *text = NULL;
    *length = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return explain(-errno, path, max_bytes, err);
    struct bytes file = {0};
    int rc = read_all(fd, max_bytes, has_lines, &file);
    close(fd);
    if (rc == 0)
        rc = file.data ? convert_to_utf8(&file) : -EIO;
    if (rc == 0)
        rc = tidy(&file);
    if (rc < 0) {
        free(file.data);
        return explain(rc, path, max_bytes, err);
    }
    *text = (char *)file.data;
    *length = file.length;
    return 0;
}

int textfile_read(const char *path, size_t max_bytes, char **text, size_t *length,
                  struct error *err)
{
    return read_text(path, max_bytes, false, text, length, err);
}

int textfile_read_lines(const char *path, size_t max_bytes, char **text, size_t *length,
                        struct error *err)
{
    return read_text(path, max_bytes, true, text, length, err);
}
