/* The totals of all of an application's runs. */
#pragma once

#include "cli/history_sum.h"

/*
 * Fills report->all_runs from the runs beside this one. The report, unless it has a window, stands
 * for its own run. Only a run that has just ended brings the cache up to date.
 */
void history_total(const char *run_folder, struct report *report, bool just_run);

/* The same for a run that has just been saved whole, and quicker while the sum holds. */
void history_add_run(const char *run_folder, struct report *report, const struct history_sum *sum);

/* Caches a run's figures, as recorded, once its folder has all of its files. */
void history_remember(const char *run_folder, const struct report *report);
