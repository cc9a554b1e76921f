/* Sorts a log's rows by device and time, and refuses those that mix devices unmarked. */
#pragma once

#include "format/log/values.h"

#define LOG_MAX_DEVICES 1024

struct timed_row {
    int64_t ns;
    size_t row; /* in the table */
};

struct row_group {
    struct timed_row *rows;
    size_t count;
};

struct row_groups {
    struct row_group *items;
    size_t count;
    bool identified; /* a column says which device each row is about */
};

/* One group, or one for each GPU. The caller clears them, even after a failure. */
int log_rows_group(struct csv_table *table, const struct time_column *times,
                   const struct power_columns *columns, struct row_groups *groups,
                   struct error *err);
void log_rows_clear(struct row_groups *groups);

struct log_order {
    const struct csv_table *table;
    const struct time_column *times;
    const struct power_columns *columns;
    const struct log_values *values;
    bool identified;
    struct text_list *warnings;
};

/* Sorts a group by time. Rows may still share a time, if it is right to average them. */
int log_order_rows(const struct log_order *order, struct row_group *group, struct error *err);
