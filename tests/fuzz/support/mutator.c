/* Most changes of bytes only break the syntax, so half of all changes go to numbers and lines. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "support/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const char edges[] =
    "0 1 2 -1 63 64 255 256 900 4096 65535 86400 2147483647 2147483648 4294967295 4294967296 "
    "7258118400 9223372036 253402300799 9007199254740991 3074457345618258602 9223372036854775807 "
    "-9223372036854775808 18446744073709551615 18446744073709551616 0.5 1e-300 1e18 1e30 1e308 "
    "-1e308 1e999 NaN null \"\" [] {}";

struct text {
    uint8_t *data;
    size_t size, room;
};

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static void replace(struct text *text, size_t from, size_t to, const void *news, size_t length)
{
    if (text->size - (to - from) + length > text->room)
        return;
    memmove(text->data + from + length, text->data + to, text->size - to);
    memmove(text->data + from, news, length);
    text->size += length - (to - from);
}

static void change_number(struct text *text, unsigned *seed)
{
    size_t from = pick(seed, text->size);
    /* Not by searching onwards, which would favour the numbers that follow long words. */
    for (int tries = 32; tries && !isdigit(text->data[from]); tries--)
        from = pick(seed, text->size);
    while (from && isdigit(text->data[from - 1]))
        from--;
    size_t to = from;
    uint64_t old = 0;
    for (; to < text->size && isdigit(text->data[to]); to++)
        old = old * 10 + text->data[to] - '0';
    const uint64_t near[] = {old + 1,
                             old - 1,
                             old * 2,
                             old / 2,
                             old + 900,
                             old - 900,
                             old + 86400,
                             old + 3600000,
                             old * 1000,
                             old / 1000,
                             old << pick(seed, 64)};
    char news[32];
    snprintf(news, sizeof news, "%" PRIu64, near[pick(seed, ARRAY_LENGTH(near))]);
    if (pick(seed, 2)) {
        const char *edge = edges;
        size_t count = 1;
        for (const char *at = edges; (at = strchr(at, ' ')); at++)
            edge = pick(seed, ++count) ? edge : at + 1;
        snprintf(news, sizeof news, "%.*s", (int)strcspn(edge, " "), edge);
    }
    replace(text, from, to, news, strlen(news));
}

/* Drops or repeats a line, or a member of a JSON object or array. */
static void change_piece(struct text *text, unsigned *seed)
{
    uint8_t mark = pick(seed, 2) ? '\n' : ',';
    size_t from = pick(seed, text->size), to = from;
    while (from && text->data[from - 1] != mark)
        from--;
    while (to < text->size && text->data[to++] != mark)
        continue;
    if (pick(seed, 2))
        replace(text, from, to, "", 0);
    else
        replace(text, to, to, text->data + from, to - from);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct text text = {data, input_size_without_expectations(data, size), room};
    size_t choice = text.size ? pick(&seed, 8) : 7;
    if (choice > 3)
        return LLVMFuzzerMutate(data, text.size, room);
    if (!choice)
        change_piece(&text, &seed);
    /* An overflow often takes several large numbers at once. */
    for (size_t left = choice * choice; left; left--)
        change_number(&text, &seed);
    return text.size;
}
