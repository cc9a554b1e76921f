#include "base/hostlist.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define NAME_BYTES 256
#define MOST_DIGITS 9
#define ROOM_FOR_REST 32 /* "] and 123456 more" */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int add_name(struct text_list *names, const char *name, int length)
{
    if (length >= NAME_BYTES || names->count >= HOSTLIST_MOST_NAMES)
        return -EINVAL;
    return text_list_add(names, name);
}

/* Adds a name for each number in the first brackets of a pattern. */
static int expand_brackets(const char *pattern, const char *open, struct text_list *names)
{
    const char *close = strchr(open, ']'), *at = open;
    int rc = close ? 0 : -EINVAL;
    while (rc == 0 && at != close) {
        const char *digits = ++at;
        uint64_t low, high;
        if (!is_digit(*at) || !text_scan_u64(&at, &low))
            return -EINVAL;
        int width = (int)(at - digits);
        high = low;
        if (*at == '-') {
            at++;
            if (!text_scan_u64(&at, &high) || high < low)
                return -EINVAL;
        }
        if (*at != ',' && at != close)
            return -EINVAL;
        for (uint64_t i = 0; rc == 0 && i <= high - low; i++) {
            char name[NAME_BYTES];
            int length = snprintf(name, sizeof name, "%.*s%0*llu%s", (int)(open - pattern), pattern,
                                  width, (unsigned long long)low + i, close + 1);
            rc = add_name(names, name, length);
        }
    }
    return rc;
}

static int split_patterns(const char *text, struct text_list *patterns)
{
    int rc = 0;
    for (const char *end = text; rc == 0 && *text; text = end += *end != '\0') {
        for (bool inside = false; *end && (inside || !strchr(", ", *end)); end++)
            inside = *end == '[' || (inside && *end != ']');
        char *pattern = strndup(text, (size_t)(end - text));
        rc = !pattern ? -ENOMEM : *pattern ? text_list_add(patterns, pattern) : 0;
        free(pattern);
    }
    return rc;
}

int hostlist_expand(const char *text, struct text_list *names)
{
    *names = (struct text_list){0};
    int rc = split_patterns(text, names);
    for (bool again = true; rc == 0 && again;) {
        struct text_list next = {0};
        again = false;
        for (size_t i = 0; rc == 0 && i < names->count; i++) {
            const char *pattern = names->items[i], *open = strchr(pattern, '[');
            again |= open != NULL;
            if (open)
                rc = expand_brackets(pattern, open, &next);
            else
                rc = strchr(pattern, ']') ? -EINVAL : add_name(&next, pattern, 0);
        }
        text_list_clear(names);
        *names = next;
    }
    if (rc < 0)
        text_list_clear(names);
    return rc;
}

/* A name around its last number. */
struct numbered {
    int stem, digits; /* lengths; no digits if it has no number */
    unsigned number;
    const char *tail;
};

static struct numbered split_name(const char *name)
{
    /* A domain's digits do not number the host. */
    int end = (int)strcspn(name, ".");
    while (end && !is_digit(name[end - 1]))
        end--;
    int stem = end;
    while (stem && end - stem < MOST_DIGITS && is_digit(name[stem - 1]))
        stem--;
    unsigned number = end > stem ? (unsigned)strtoul(name + stem, NULL, 10) : 0;
    return (struct numbered){stem, end - stem, number, name + end};
}

static bool is_sibling(const char *a, const char *b)
{
    struct numbered x = split_name(a), y = split_name(b);
    return x.digits && y.digits && x.stem == y.stem && strncmp(a, b, (size_t)x.stem) == 0 &&
           strcmp(x.tail, y.tail) == 0;
}

static bool is_next(const char *a, const char *b)
{
    struct numbered x = split_name(a), y = split_name(b);
    return is_sibling(a, b) && y.number == x.number + 1 &&
           y.digits == snprintf(NULL, 0, "%0*u", x.digits, y.number);
}

static const char *count_rest(char *text, size_t size, size_t used, size_t rest)
{
    text[used] = '\0';
    if (rest)
        snprintf(text + used, size - used, used ? " and %zu more" : "%zu with long names", rest);
    return text;
}

const char *hostlist_fold(char *text, size_t size, const struct text_list *names)
{
    char *const *items = names->items;
    size_t used = 0, done = 0;
    const char *open_tail = NULL; /* what follows the bracket that is open */
    while (done < names->count) {
        size_t last = done;
        while (last + 1 < names->count && is_next(items[last], items[last + 1]))
            last++;
        bool goes_on = last + 1 < names->count && is_sibling(items[last], items[last + 1]);
        bool brackets = open_tail || goes_on || last > done;
        struct numbered from = split_name(items[done]), to = split_name(items[last]);
        char range[32], piece[2 * NAME_BYTES];
        int length = snprintf(range, sizeof range, "%.*s", from.digits, items[done] + from.stem);
        if (last > done)
            snprintf(range + length, sizeof range - (size_t)length, "-%.*s", to.digits,
                     items[last] + to.stem);
        length = snprintf(piece, sizeof piece, "%s%.*s%s%s%s%s", done ? "," : "",
                          open_tail ? 0 : from.stem, items[done], brackets && !open_tail ? "[" : "",
                          range, brackets && !goes_on ? "]" : "", goes_on ? "" : from.tail);
        if ((size_t)length >= sizeof piece ||
            used + (size_t)length + (goes_on ? strlen(from.tail) : 0) + ROOM_FOR_REST > size)
            break;
        memcpy(text + used, piece, (size_t)length);
        used += (size_t)length;
        open_tail = goes_on ? from.tail : NULL;
        done = last + 1;
    }
    if (open_tail)
        used += (size_t)snprintf(text + used, size - used, "]%s", open_tail);
    return count_rest(text, size, used, names->count - done);
}

const char *number_list_fold(char *text, size_t size, const struct number_list *numbers)
{
    const unsigned *items = numbers->items;
    size_t used = 0, done = 0;
    while (done < numbers->count && used + sizeof ",4294967295-4294967295" + ROOM_FOR_REST < size) {
        size_t last = done;
        while (last + 1 < numbers->count && items[last + 1] == items[last] + 1)
            last++;
        used += (size_t)snprintf(text + used, size - used, "%s%u", done ? "," : "", items[done]);
        if (last > done)
            used += (size_t)snprintf(text + used, size - used, "-%u", items[last]);
        done = last + 1;
    }
    return count_rest(text, size, used, numbers->count - done);
}

int number_list_add(struct number_list *numbers, unsigned number)
{
    unsigned *slot = ARRAY_ADD(numbers->items, numbers->count);
    if (!slot)
        return -ENOMEM;
    *slot = number;
    return 0;
}

void number_list_clear(struct number_list *numbers)
{
    free(numbers->items);
    *numbers = (struct number_list){0};
}

void hostlist_settle(struct text_list *names)
{
    size_t kept = 0;
    text_list_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        if (kept && strcmp(names->items[kept - 1], names->items[i]) == 0)
            free(names->items[i]);
        else
            names->items[kept++] = names->items[i];
    }
    names->count = kept;
}

static int compare_numbers(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

void number_list_settle(struct number_list *numbers)
{
    size_t kept = 0;
    if (numbers->count)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, compare_numbers);
    for (size_t i = 0; i < numbers->count; i++) {
        if (!kept || numbers->items[kept - 1] != numbers->items[i])
            numbers->items[kept++] = numbers->items[i];
    }
    numbers->count = kept;
}
