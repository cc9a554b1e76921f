/* Which rows and columns of a table make its series, and in what unit. */
#pragma once

#include "format/series_file.h"
#include "format/table/time_column.h"

struct series_values {
    size_t column;
    size_t spare; /* a forecast, for the rows that lack an actual value; or NO_COLUMN */
    double scale; /* to g/kWh, or to the price of a kWh */
    bool unit_known;
    const char *currency; /* NULL if unknown */
};

/* Drops the rows of other zones. */
int series_choose_zone(struct csv_table *table, const struct series_options *options,
                       struct error *err);

/* Whether most of the cells that begin a column, the empty ones aside, pass the test. */
bool series_mostly(const struct csv_table *table, size_t column, bool (*is)(const char *cell));
bool series_is_number(const char *cell);

/* The columns that say when a row's value begins and ends; each may be NO_COLUMN. */
void series_find_bounds(const struct csv_table *table, size_t *begin, size_t *end);

int series_choose_column(const struct csv_table *table, const struct series_options *options,
                         const struct time_column *times, struct series_values *values,
                         struct error *err);

/* Reads the unit of the chosen column, and takes currency signs off the front of its cells. */
int series_find_unit(struct csv_table *table, const struct series_options *options,
                     struct series_values *values, struct text_list *warnings, struct error *err);

/* The length of the currency sign that a cell begins with, after any minus, and blanks; or 0. */
size_t series_sign_bytes(const char *cell);
