#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/utf8.h"

/* Each of 10,000 hosts may have a warning of its own, so a line is not compared with them all. */
#define RECENT_LINES 256

static const char blanks[] = " \t\r\n";

void text_copy(char *to, size_t size, const char *from)
{
    size_t used = 0;
    while (*from >= ' ' && *from <= '~' && used + 1 < size)
        to[used++] = *from++;
    while (*from) {
        uint32_t code;
        size_t length = utf8_decode(from, &code);
        bool keep = length && code >= 0x20 && (code < 0x7f || code >= 0xa0);
        if (used + (keep ? length : 1) >= size)
            break;
        if (keep) {
            memmove(to + used, from, length);
            used += length;
        } else {
            to[used++] = '?';
        }
        from += length ? length : 1;
    }
    to[used] = '\0';
}

void text_vformat(char *to, size_t size, const char *format, va_list args)
{
    vsnprintf(to, size, format, args);
    text_copy(to, size, to);
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix) {
        text++;
        prefix++;
    }
    return *prefix ? NULL : text;
}

char *text_trim(char *text)
{
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

size_t text_word_length(const char *text)
{
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    return length;
}

static size_t code_width(uint32_t code)
{
    if (code >= 0x300 && code < 0x370)
        return 0;
    bool wide = (code >= 0x2e80 && code < 0xa4d0) || (code >= 0xac00 && code < 0xd7a4) ||
                (code >= 0xff00 && code < 0xff61) || code >= 0x1f300;
    return wide ? 2 : 1;
}

/* Walks at most `columns` columns; gives the bytes passed and the columns used. */
static size_t walk(const char *text, size_t columns, size_t *used)
{
    size_t at = 0;
    for (*used = 0; text[at];) {
        uint32_t code;
        size_t length = utf8_decode(text + at, &code);
        size_t width = length ? code_width(code) : 1;
        if (width > columns - *used)
            break;
        *used += width;
        at += length ? length : 1;
    }
    return at;
}

size_t text_width(const char *text)
{
    size_t used;
    walk(text, SIZE_MAX, &used);
    return used;
}

size_t text_fit(const char *text, size_t columns)
{
    size_t used;
    return walk(text, columns, &used);
}

ON_TICK bool text_scan_u64(const char **cursor, uint64_t *value)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t')
        at++;
    if (*at < '0' || *at > '9')
        return false;
    uint64_t sum = 0;
    for (; *at >= '0' && *at <= '9'; at++) {
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    }
    *cursor = at;
    *value = sum;
    return true;
}

ON_TICK bool text_to_u64(const char *text, uint64_t *value)
{
    if (!text_scan_u64(&text, value))
        return false;
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return *text == '\0';
}

bool text_to_double(const char *text, double *value)
{
    if (strpbrk(text, "xX"))
        return false;
    char *end;
    *value = strtod(text, &end);
    return end != text && end[strspn(end, blanks)] == '\0' && isfinite(*value);
}

uint64_t text_hash(uint64_t hash, const char *text)
{
    do {
        hash = (hash * UINT64_C(0x9e3779b97f4a7c15) + (unsigned char)*text + 1) *
               UINT64_C(0xd6e8feb86659fd93);
        hash ^= hash >> 32;
    } while (*text++);
    return hash;
}

int text_list_add(struct text_list *list, const char *text)
{
    char *copy = strdup(text);
    char **slot = copy ? ARRAY_ADD(list->items, list->count) : NULL;
    if (!slot) {
        free(copy);
        return -ENOMEM;
    }
    *slot = copy;
    return 0;
}

int text_list_addf(struct text_list *list, const char *format, ...)
{
    char line[2048];
    TEXT_FORMAT(line, format);
    for (size_t i = list->count > RECENT_LINES ? list->count - RECENT_LINES : 0; i < list->count;
         i++) {
        if (strcmp(list->items[i], line) == 0)
            return 0;
    }
    return text_list_add(list, line);
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void text_list_sort(struct text_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare_naturally);
}

void text_list_clear(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct text_list){0};
}
