#include "source/cpu_list.h"

#include "base/text.h"

#define MAX_CPU 65535

bool cpu_list_next(const char **cursor, unsigned *first, unsigned *last)
{
    uint64_t low, high;
    if (!text_scan_u64(cursor, &low))
        return false;
    high = low;
    if (**cursor == '-') {
        ++*cursor;
        if (!text_scan_u64(cursor, &high))
            return false;
    }
    *cursor += **cursor == ',';
    *first = (unsigned)low;
    *last = (unsigned)high;
    return low <= high && high <= MAX_CPU;
}

unsigned cpu_list_count(const char *list)
{
    unsigned count = 0;
    for (unsigned first, last; cpu_list_next(&list, &first, &last);)
        count += last - first + 1;
    return count;
}
