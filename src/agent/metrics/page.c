#include "agent/metrics/page.h"

#include <stdlib.h>

#define NUMBER_BYTES 24

ON_TICK static char *put_number(char *to, uint64_t value, unsigned decimals)
{
    char digits[NUMBER_BYTES], *at = digits + sizeof digits;
    for (; decimals && value % 10 == 0; decimals--)
        value /= 10;
    for (; decimals; value /= 10) {
        *--at = (char)('0' + value % 10);
        if (!--decimals)
            *--at = '.';
    }
    do
        *--at = (char)('0' + value % 10);
    while (value /= 10);
    while (at < digits + sizeof digits)
        *to++ = *at++;
    return to;
}

/* Texts here are one line already. A value that does not fit is cut. */
ON_TICK void labels_add(struct labels *labels, const char *name, const char *value)
{
    char *at = labels->text + labels->length, *end = labels->text + sizeof labels->text - 8;
    if (end - at < 64)
        return;
    while (*name)
        *at++ = *name++;
    *at++ = '=';
    *at++ = '"';
    for (; *value && at < end; value++) {
        if (*value == '"' || *value == '\\')
            *at++ = '\\';
        *at++ = *value;
    }
    *at++ = '"';
    *at++ = ',';
    labels->length = (size_t)(at - labels->text);
}

ON_TICK void labels_add_number(struct labels *labels, const char *name, uint64_t value)
{
    char text[NUMBER_BYTES];
    *put_number(text, value, 0) = '\0';
    labels_add(labels, name, text);
}

ON_TICK static char *reserve(struct page *page, size_t count)
{
    if (page->length + count > page->room || !page->bytes) {
        size_t room = page->length + count > page->room ? 2 * (page->length + count) : page->room;
        char *bytes = page->failed ? NULL : realloc(page->bytes, room);
        if ((page->failed = !bytes))
            return NULL;
        page->bytes = bytes;
        page->room = room;
    }
    return page->bytes + page->length;
}

ON_TICK static char *put_remark(char *at, const char *keyword, const struct page *page,
                                const char *text)
{
    at = mempcpy(mempcpy(at, keyword, strlen("# HELP ")), page->name, page->name_length);
    *at++ = ' ';
    at = stpcpy(at, text);
    *at++ = '\n';
    return at;
}

ON_TICK static void put_heading(struct page *page)
{
    char *at = reserve(page, 2 * page->name_length + strlen(page->help) + 64);
    if (at) {
        at = put_remark(at, "# HELP ", page, page->help);
        at = put_remark(at, "# TYPE ", page, page->type);
        page->length = (size_t)(at - page->bytes);
    }
    page->help = NULL;
}

ON_TICK void page_sample(struct page *page, const struct labels *labels, uint64_t value,
                         unsigned decimals)
{
    if (value == UINT64_MAX)
        return;
    if (page->help)
        put_heading(page);
    size_t length = labels ? labels->length : 0;
    char *at = reserve(page, page->name_length + length + (size_t)2 * NUMBER_BYTES + 4);
    if (!at)
        return;
    at = mempcpy(at, page->name, page->name_length);
    if (length) {
        *at++ = '{';
        at = mempcpy(at, labels->text, length);
        at[-1] = '}';
    }
    *at++ = ' ';
    at = put_number(at, value, decimals);
    if (page->time_ms) {
        *at++ = ' ';
        at = put_number(at, page->time_ms, 0);
    }
    *at++ = '\n';
    page->length = (size_t)(at - page->bytes);
}

ON_TICK void page_sample_by(struct page *page, struct labels *labels, const char *name,
                            const char *word, uint64_t value, unsigned decimals)
{
    size_t before = labels->length;
    if (value == UINT64_MAX)
        return;
    labels_add(labels, name, word);
    page_sample(page, labels, value, decimals);
    labels->length = before;
}
