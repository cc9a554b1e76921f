/* The numbers in a log's columns, in their metrics' units. */
#pragma once

#include "format/log/power_columns.h"

struct log_column {
    size_t column;
    enum metric metric;
    double *values; /* one for each row of the table; NaN where there is no reading */
};

struct log_values {
    struct log_column *items; /* the power columns in their order, then what nvidia-smi adds */
    size_t count;
};

/* The caller clears the values, even after a failure. */
int log_values_read(const struct csv_table *table, const struct power_columns *columns,
                    struct log_values *values, struct text_list *warnings, struct error *err);
void log_values_clear(struct log_values *values);

/* A cell of one of nvidia-smi's memory columns, in bytes; 0 if it is no amount. */
uint64_t log_values_bytes(const char *cell);
