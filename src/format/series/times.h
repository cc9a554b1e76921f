/* When each row of a series begins and ends. */
#pragma once

#include "format/series_file.h"
#include "format/table/time_column.h"

struct series_times {
    struct time_column begins;
    int64_t *ends_ns;       /* for each row, NO_TIME if it has none; NULL if the file gives none */
    const char **end_texts; /* as written, in the table's text */
};

/* Ranges are cut down to their beginnings in the table, and those with no value are dropped. */
int series_times_read(struct csv_table *table, const struct series_options *options,
                      struct series_times *times, struct text_list *warnings, struct error *err);
void series_times_clear(struct series_times *times);
