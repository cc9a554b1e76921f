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

struct series_file {
    struct factor_series series; /* its path is the caller's to fill */
    char currency[8];            /* an ISO 4217 code, or "$"; empty if the file does not say */
};

/* The caller clears file->series.steps; after a failure there are none. */
int series_file_read(const char *path, const struct series_options *options,
                     struct series_file *file, struct text_list *warnings, struct error *err);

/* The currency that a code, sign or name stands for, as series_file has it; NULL if unknown. */
const char *series_currency(const char *text);
