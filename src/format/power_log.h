/* Power logs in CSV: a time column and watts columns, or nvidia-smi's output. */
#pragma once

#include "channel/catalog.h"

/* Channels that share their times. */
struct log_series {
    struct catalog catalog; /* period_ns is the median interval */
    size_t row_count;
    int64_t *unix_ns;         /* rising strictly */
    struct reading *readings; /* row after row, catalog.channel_count in each */
};

struct power_log {
    struct log_series *series; /* one, or one per GPU where each GPU has rows of its own */
    size_t series_count;
    bool elapsed_time; /* the times count from the log's start, and tell no date */
    struct text_list warnings;
};

/* Each may be NULL. The first five name columns; cpu, dram and gpu take lists, with commas. */
struct power_log_options {
    const char *time_column;
    const char *cpu_columns, *dram_columns, *gpu_columns, *node_column;
    const char *date_order; /* "dmy" or "mdy", for dates such as 01/02/2024 */
};

/* Succeeds only with at least two times and one power channel. On failure the log is empty. */
int power_log_read(const char *path, const struct power_log_options *options, struct power_log *log,
                   struct error *err);

void power_log_clear(struct power_log *log);
