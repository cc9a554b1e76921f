/* Decides which columns of a log count, as what, so that no watt is counted twice. */
#pragma once

#include "format/log/power_name.h"
#include "format/power_log.h"
#include "format/table/time_column.h"

struct power_column {
    size_t column;
    enum device_kind kind;
    double unit_w;
    bool one_device; /* and not perhaps a sum over many */
};

struct power_columns {
    struct power_column *items; /* the caller frees them, even after a failure */
    size_t count;
    bool nvidia_smi;
};

int power_columns_choose(const struct csv_table *table, const struct time_column *times,
                         const struct power_log_options *options, struct power_columns *columns,
                         struct text_list *warnings, struct error *err);

/* The first column that has one of these names (see words_are) and a value, or NO_COLUMN. */
size_t power_columns_find(const struct csv_table *table, const char *names);
