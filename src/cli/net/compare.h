/* "jobwatt compare" on what "jobwatt net diff --format json" wrote. */
#pragma once

#include <stdbool.h>

/* Whether the file begins like such a report, or like a snapshot, which deserves a hint. */
bool net_compare_wants(const char *path);

/* Returns the exit status. */
int net_compare(char *const paths[2], bool json);
