/* Files that are built and installed along with the running program. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The name is relative to the folder of the program itself, not of a link to it. */
bool program_find_beside(const char *name, char path[PATH_MAX]);

/* The same for a shell pattern. Of several matches, it takes the one that was changed last. */
bool program_find_newest(const char *pattern, char path[PATH_MAX]);
