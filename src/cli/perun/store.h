/* perun's files as output. Each is replaced in one step, or not at all. */
#pragma once

#include <limits.h>

#include "cli/perun/settings.h"
#include "format/perun/layout.h"
#include "report/report.h"

/* What a run is saved as. The id may change, if the application's file has it already. */
struct perun_names {
    char app[256], id[256];
};

/* Adds the run to FOLDER/APP.hdf5, and writes the settings' format beside it. Logs its failures. */
void perun_store_run(struct perun_tree *tree, const struct perun_item *run,
                     const struct perun_settings *settings, struct perun_names *names);

/* Writes another format beside the file. With no id, a format that shows one run has the latest. */
int perun_export(const char *path, const char *format, const char *id, struct error *err);

/*
 * A report's run as an HDF5 file, or with no path on standard output. The places are what the
 * report was made from; if that is a file of perun's, its tree is written as it stands. Other runs
 * at the path are added to, or else kept under another name.
 */
int perun_write_hdf5(const struct text_list *places, const struct report *report, const char *path,
                     struct error *err);

/* Writes the run in that folder as a file of its own, and adds it to OUT/APP.hdf5. */
int perun_save_hdf5(char *folder, const struct report *report, const char *own_path,
                    const char *out, struct error *err);
