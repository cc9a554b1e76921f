#include "server/store/db/postgres/wire.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_FLOAT8 = 701,
    OID_NUMERIC = 1700
};

unsigned wire_oid(enum value_type type)
{
    static const unsigned oids[] = {[VALUE_INT] = OID_INT8,
                                    [VALUE_REAL] = OID_FLOAT8,
                                    [VALUE_TEXT] = OID_TEXT,
                                    [VALUE_BLOB] = OID_BYTEA,
                                    [VALUE_NULL] = 0};
    return oids[type];
}

enum value_type wire_type(unsigned oid)
{
    if (oid == OID_BOOL || oid == OID_INT2 || oid == OID_INT4 || oid == OID_INT8)
        return VALUE_INT;
    if (oid == OID_FLOAT8 || oid == OID_NUMERIC)
        return VALUE_REAL;
    return oid == OID_BYTEA ? VALUE_BLOB : VALUE_TEXT;
}

static void write_integer(uint8_t *to, uint64_t number, size_t size)
{
    for (; size--; number >>= 8)
        to[size] = (uint8_t)number;
}

static int64_t read_integer(const uint8_t *from, size_t size)
{
    uint64_t number = size && from[0] > 127 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | from[i];
    return (int64_t)number;
}

void wire_put_integer(struct bytes *out, uint64_t number, size_t size)
{
    uint8_t coded[8];
    write_integer(coded, number, size);
    bytes_put(out, coded, size);
}

/*
 * PostgreSQL takes only UTF-8, and SQLite any bytes. So a stray byte is kept as one of the last 128
 * code points, which are for private use; and so is each byte of such a code point.
 */
#define FIRST_ESCAPE 0x10ff80
#define ESCAPE_PREFIX "\xf4\x8f"

static void put_text(struct bytes *out, const char *text)
{
    const char *plain = text;
    while (*text) {
        uint32_t code;
        size_t length = utf8_decode(text, &code);
        if (length && code < FIRST_ESCAPE) {
            text += length;
            continue;
        }
        uint8_t byte = (uint8_t)*text;
        bytes_put(out, plain, (size_t)(text - plain));
        bytes_put(out, ESCAPE_PREFIX, 2);
        bytes_put(out, (uint8_t[]){0xbc | byte >> 6, 0x80 | (byte & 0x3f)}, 2);
        plain = ++text;
    }
    bytes_put(out, plain, (size_t)(text - plain));
}

void wire_restore_text(char *text)
{
    char *to = text = strstr(text, ESCAPE_PREFIX);
    while (text && *text) {
        uint32_t code;
        bool is_escape = utf8_decode(text, &code) && code >= FIRST_ESCAPE;
        *to++ = (char)(is_escape ? code & 0xff : (uint8_t)*text);
        text += is_escape ? 4 : 1;
    }
    if (to)
        *to = '\0';
}

int wire_put(struct bytes *out, const struct value *value)
{
    wire_put_integer(out, UINT32_MAX, 4);
    size_t start = out->size;
    uint64_t bits;
    memcpy(&bits, &value->real, sizeof bits);
    if (value->type == VALUE_INT)
        wire_put_integer(out, (uint64_t)value->whole, 8);
    else if (value->type == VALUE_REAL && !isnan(value->real)) /* which SQLite takes for NULL */
        wire_put_integer(out, bits, 8);
    else if (value->type == VALUE_TEXT && value->data)
        put_text(out, value->data);
    else if (value->type == VALUE_BLOB)
        bytes_put(out, value->data, (size_t)value->whole);
    else
        return -1;
    if (!out->failed)
        write_integer(out->data + start - 4, out->size - start, 4);
    return (int)(out->size - start);
}

/* A sum of integers: the count of digits, the first one's power of 10,000, sign, scale, digits. */
static struct value read_numeric(const uint8_t *data, size_t size)
{
    int64_t weight = read_integer(data + 2, 2), sign = read_integer(data + 4, 2) ? -1 : 1;
    int64_t count = (int64_t)(size - 8) / 2;
    wide whole = 0;
    double real = 0;
    for (int64_t i = 0; i < count || i <= weight; i++) {
        int64_t digit = i < count ? read_integer(data + 8 + 2 * i, 2) : 0;
        real += (double)digit * pow(10000, (double)(weight - i));
        if (i <= weight && whole <= INT64_MAX)
            whole = whole * 10000 + digit;
    }
    if (count > weight + 1 || whole > INT64_MAX)
        return REAL((double)sign * real);
    return INT(sign * whole);
}

struct value wire_number(unsigned oid, const void *data, size_t size)
{
    if (oid == OID_NUMERIC && size >= 8)
        return read_numeric(data, size);
    int64_t bits = read_integer(data, size);
    double real;
    memcpy(&real, &bits, sizeof real);
    return oid == OID_FLOAT8 ? REAL(real) : INT(bits);
}
