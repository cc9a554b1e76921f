/* The figures of a host or a GPU, described once for the text, JSON and CSV reports. */
#pragma once

#include "analysis/result.h"
#include "base/units.h"

struct column {
    const char *key;        /* in JSON and CSV; ends with the unit */
    const char *heading[2]; /* NULL: not in the text table */
    const char *(*format)(char text[UNITS_TEXT], double value);
    enum {
        FIELD_NUMBER,
        FIELD_ENERGY,
        FIELD_POWER
    } field; /* a power is an energy over the runtime */
    size_t offset;
    bool whole;          /* a count, written without a fraction */
    bool csv_only;       /* JSON has it inside energy_j */
    bool finds_outliers; /* in the text's summary of many rows */
};

/* For a struct usage and a struct gpu_result. Each list ends with a NULL key. */
extern const struct column usage_columns[], gpu_columns[];

double column_value(const struct column *column, const void *figures);
bool column_is_modelled(const struct column *column, const void *figures);

/* All the digits that mean something, for programs to read. The value is not NAN. */
const char *number_for_programs(char text[UNITS_TEXT], double value, bool whole);

/* ISO 8601 in UTC, to the microsecond. */
const char *time_for_programs(char text[UNITS_TEXT], int64_t unix_ns);
