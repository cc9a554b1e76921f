/*
 * The files that a footprint depends on. They change, as forecasts do, or go; so a recording holds
 * its wall model, and a run's folder a copy of the part of each series that its report used.
 */
#pragma once

#include "cli/reckoning.h"
#include "report/report.h"

/* Before a run: refuses a bad file, and puts the model among the recorded settings. */
int factor_files_record(const struct reckoning *reckoning, struct run_info *info,
                        struct error *err);

/* After it. Returns a negated errno if a copy could not be saved. */
int factor_files_keep(const char *folder, const struct report *report);

struct factor_reading {
    const struct reckoning *reckoning;
    const struct run_info *info; /* NULL unless the samples come from a recording */
    const char *path;            /* the recording's; NULL to pass over the copies beside it */
    bool checks;                 /* warn where the run's own files are no longer as they were */
    struct text_list *warnings;
};

/* Each fills in its part of the factors. The run's own files are never a cause of failure. */
int factor_files_read_series(const struct factor_reading *reading, struct factors *factors,
                             struct error *err);
int factor_files_read_model(const struct factor_reading *reading, struct factors *factors,
                            struct error *err);
