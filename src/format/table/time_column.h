/* The times of a table's rows. */
#pragma once

#include "base/clock.h"
#include "base/timeparse.h"
#include "format/table/table.h"

#define NO_TIME INT64_MIN
#define HOUR_NS (3600 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)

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
    size_t clock_column;   /* the time of day, if `column` holds only the date; else NO_COLUMN */
    int64_t *ns;           /* for each row; NO_TIME, and noted as skipped, if it cannot be read */
    bool elapsed;          /* the times tell no date */
    bool local;            /* they were written with no offset, and read in the local zone */
    bool european;         /* that zone is the header's, such as CET/CEST, and not this machine's */
    int64_t offset_ns;     /* that the header names; in winter, if it is European */
    enum date_order order; /* of dates such as 01/02/2024; DATE_ORDERS if there are none */
};

/* `wanted` (a column, or "DATE,TIME") and `date_order` may be NULL. The caller frees times->ns. */
int time_column_read(struct csv_table *table, const char *wanted, const char *date_order,
                     struct time_column *times, struct text_list *warnings, struct error *err);

/* The parts of the above, which fill times->ns. */
int time_numbers_read(struct csv_table *table, struct time_column *times,
                      struct text_list *warnings, struct error *err);
int time_dates_read(struct csv_table *table, bool dated, const char *date_order,
                    struct time_column *times, struct text_list *warnings, struct error *err);

bool time_dates_scan(const struct csv_table *table, const struct time_column *times, size_t row,
                     struct time_fields *fields);

/* As time_from_local, in the zone of a column that has been read. */
int time_local_moments(const struct time_column *times, struct zone_cache *cache, int64_t wall_ns,
                       int64_t unix_ns[2]);

/* Turns wall-clock times into Unix time, in the rows that have no offset (all, given NULL). */
int time_local_resolve(const struct csv_table *table, const bool *has_offset,
                       struct time_column *times, struct text_list *warnings, struct error *err);

/* The middle of the values, which are reordered. There is at least one. */
int64_t time_median(int64_t *values, size_t count);
