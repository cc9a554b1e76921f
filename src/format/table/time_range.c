#include "format/table/time_range.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/timeparse.h"

#define LONGEST_RANGE 128

/* A zone may stand in brackets: 02:00 (CEST). */
static void blank_brackets(char *text)
{
    while ((text = strpbrk(text, "()")))
        *text = ' ';
}

/* Returns where the second time starts, or 0, and sets the first one's length. */
static size_t find_second(const char *cell, size_t *length)
{
    static const char *const marks[] = {"-", "\u2013", "/", " to ", " bis "};
    char text[LONGEST_RANGE];
    if (snprintf(text, sizeof text, "%s", cell) >= (int)sizeof text)
        return 0;
    blank_brackets(text);
    for (char *at = text; *at; at++) {
        const char *second = NULL;
        for (size_t i = 0; !second && i < ARRAY_LENGTH(marks); i++)
            second = text_after(at, marks[i]);
        struct time_fields from, to;
        if (!second || !time_scan(second, &to))
            continue;
        char mark = *at;
        *at = '\0';
        bool timed = time_scan(text, &from);
        *at = mark;
        /* 2024-01-01 10:00-05:00 has an offset, and 2024-01-01 - 10:00 is a single time. */
        bool offset = mark == '-' && from.orders && !to.orders &&
                      (*second != ' ' || to.clock_parts != from.clock_parts);
        if (timed && !offset && !from.clock_parts == !to.clock_parts &&
            (from.orders || !to.orders)) {
            *length = (size_t)(at - text);
            return (size_t)(second - text) + strspn(second, " ");
        }
    }
    return 0;
}

bool time_is_range(const char *cell)
{
    size_t length;
    return find_second(cell, &length) > 0;
}

const char *time_range_cut(char *cell)
{
    size_t length, second = find_second(cell, &length);
    if (!second)
        return NULL;
    blank_brackets(cell);
    cell[length] = '\0';
    text_trim(cell);
    return text_trim(cell + second);
}
