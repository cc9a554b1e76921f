/* perun's files as input. */
#pragma once

#include <limits.h>

#include "cli/load/load.h"
#include "format/perun/kind.h"
#include "format/perun/layout.h"

/* Below data_out. */
#define PERUN_RECORDINGS_FOLDER ".jobwatt"

/* The folder's APP.hdf5 that was written last. */
bool perun_find_file(const char *folder, char path[PATH_MAX]);

/* Gives an HDF5 or JSON file's root and application. For only_run, see perun_hdf5_read. */
int perun_read_file(struct perun_tree *tree, const char *path, const char *only_run,
                    struct perun_item **root, struct perun_item **app, struct error *err);

/* With no id, the run that started last. The error lists the ids that there are. */
int perun_choose_run(const struct perun_item *app, const char *id, const char *path,
                     struct perun_item **run, struct error *err);

/* A report of one of the file's runs, worked out anew from its readings. */
int load_perun_file(const char *path, const struct load_request *request, struct report *report,
                    struct error *err);
