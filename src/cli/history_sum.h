/*
 * The totals of all runs as the last run left them. They spare a new run the listing of a large
 * folder, for as long as nothing but that run's own folder has been added to it or taken away.
 */
#pragma once

#include <limits.h>

#include "report/report.h"

struct folder_stamp {
    int64_t changed_ns;
    uint64_t inode, links; /* each folder inside adds a link */
};

/* All zero where nothing is known. */
struct history_sum {
    char folder[PATH_MAX];
    struct folder_stamp stamp;
    bool known;
    uint64_t currency;
    struct app_totals totals;
};

/* Call these just before and just after the run's folder is made. */
void history_sum_read(struct history_sum *sum, const char *out, const char *app);
void history_sum_note_own_folder(struct history_sum *sum);

/* Gives the totals of the other runs, if they still hold. */
bool history_sum_recall(const struct history_sum *sum, uint64_t currency,
                        struct app_totals *totals);

/* The totals cover every run in the folder, and all of those have ended. */
void history_sum_save(const struct history_sum *sum, uint64_t currency,
                      const struct app_totals *totals);
