/* Files of factors over time, which may be edited while the server runs. */
#pragma once

#include "format/series_file.h"

/* Changes with the file, and each day, so that an open end moves on. 0 if there is no such file. */
uint64_t watched_version(const char *path);

/* A last value may hold for ever; it is stored up to so many days from now. */
void watched_cut_off(struct step_series *series, int64_t days_ahead);
