/* Cells that hold two times, as "01.01.2024 00:00 - 01.01.2024 01:00" and "00:00-01:00" do. */
#pragma once

#include <stdbool.h>

bool time_is_range(const char *cell);

/* Ends the cell after its first time, and returns the second. NULL if it is no range. */
const char *time_range_cut(char *cell);
