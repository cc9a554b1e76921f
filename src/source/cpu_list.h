/* Sets of CPUs as the kernel writes them: "0-3,8". */
#pragma once

#include <stdbool.h>

/* Takes the next range and moves the cursor past it. False at the end, or on anything else. */
bool cpu_list_next(const char **cursor, unsigned *first, unsigned *last);

unsigned cpu_list_count(const char *list);
