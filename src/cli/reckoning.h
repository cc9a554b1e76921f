/* What the options, and the settings that a recording keeps, come to for a report. */
#pragma once

#include "analysis/advice/limits.h"
#include "analysis/footprint.h"
#include "analysis/host.h"
#include "base/config.h"
#include "format/series_file.h"
#include "recording/run_info.h"

#define SOURCE_OPTION_BYTES 128

/* A file of factors that is in force, and how to read it. Texts are empty where unset. */
struct factor_source {
    char path[FACTOR_PATH_BYTES];
    char column[SOURCE_OPTION_BYTES], time_column[SOURCE_OPTION_BYTES];
    char unit[SOURCE_OPTION_BYTES], zone[SOURCE_OPTION_BYTES], date_order[SOURCE_OPTION_BYTES];
    bool as_recorded; /* it is the run's own, so what the run kept of it holds */
};

/* All that a report depends on besides the samples. No file has been read for it. */
struct reckoning {
    struct factors factors;
    struct analysis_options analysis; /* for the whole run */
    struct factor_source series[SERIES_KINDS], model;
    struct advice_limits advice;
    bool currency_given;
};

int reckoning_from_config(const struct config *config, struct reckoning *reckoning,
                          struct error *err);

/*
 * As the run was made, except where `now` (which may be NULL) has a setting from a place that
 * ranks at least as high: a site's file does not undo a flag that the run was given.
 */
int reckoning_from_recording(const struct run_info *info, const struct config *now,
                             struct reckoning *reckoning, struct error *err);

bool reckoning_same_factors(const struct reckoning *a, const struct reckoning *b);

/* Whether a setting is void, since a higher place sets the same thing another way. */
bool reckoning_overrides(const struct config *config, size_t index);

/* The path of an input as a recording keeps it. False if it cannot. */
bool reckoning_absolute_path(const char *path, char absolute[FACTOR_PATH_BYTES]);

/* Gives the recording the settings that reckoning_from_recording needs. */
void reckoning_record(const struct config *config, struct run_info *info);
