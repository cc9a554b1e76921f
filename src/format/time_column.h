/* The times of a table's rows. */
#pragma once

#include "format/table.h"

#define NO_TIME INT64_MIN

/* From the least telling to the most. */
enum time_form {
    TIME_NONE,
    TIME_DATE,
    TIME_CLOCK,
    TIME_NUMBER,
    TIME_LOCAL,
    TIME_ABSOLUTE
};

struct time_column {
    size_t column;
    size_t clock_column; /* the time of day, if `column` holds only the date; else NO_COLUMN */
    int64_t *ns;         /* for each row; NO_TIME, and noted as skipped, if it cannot be read */
    bool elapsed;        /* the times tell no date */
    bool local;          /* they were written with no offset, and read in the local zone */
};

/* `wanted` (a column, or "DATE,TIME") and `date_order` may be NULL. The caller frees times->ns. */
int time_column_read(struct table *table, const char *wanted, const char *date_order,
                     struct time_column *times, struct text_list *warnings, struct error *err);

/* The parts of the above, which fill times->ns. */
int time_numbers_read(struct table *table, struct time_column *times, struct text_list *warnings,
                      struct error *err);
int time_dates_read(struct table *table, bool dated, const char *date_order,
                    struct time_column *times, struct text_list *warnings, struct error *err);

/* Turns wall-clock times into Unix time, in the rows that have no offset (all, given NULL). */
int time_local_resolve(const struct table *table, const bool *has_offset, struct time_column *times,
                       struct text_list *warnings, struct error *err);

/* The middle of the values, which are reordered. There is at least one. */
int64_t time_median(int64_t *values, size_t count);
