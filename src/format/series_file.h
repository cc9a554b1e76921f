/* Carbon intensities or prices over time, in CSV. */
#pragma once

#include "analysis/footprint.h"

enum series_kind {
    SERIES_CARBON,
    SERIES_PRICE,
    SERIES_KINDS
};

/* "carbon" and "price", as their options begin. */
extern const char *const series_kind_names[SERIES_KINDS];

/* The texts may be NULL. */
struct series_options {
    enum series_kind kind;
    const char *column, *time_column; /* time_column may be "DATE,TIME" */
    const char *unit;                 /* "kg/MWh", "ct/kWh" */
    const char *zone;                 /* which rows, if there are several zones' */
    const char *date_order;
};

/* The caller fills file->path and clears file->steps; after a failure there are none. */
int series_file_read(const char *path, const struct series_options *options,
                     struct factor_series *file, struct text_list *warnings, struct error *err);

/* The currency that a code, sign or name stands for, as a series has it; NULL if unknown. */
const char *series_currency(const char *text);
