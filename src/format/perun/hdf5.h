/*
 * HDF5 files, through the program jobwatt-hdf5. jobwatt thus starts without loading libhdf5, and a
 * damaged file cannot crash it. Errors name the file; -ENOPKG means that the program is missing.
 */
#pragma once

#include "base/error.h"
#include "format/perun/tree.h"

#define PERUN_HDF5_PROGRAM "jobwatt-hdf5"

/* Fails as the others would for want of the program. */
int perun_hdf5_check(struct error *err);

/* Given an id, even an empty one, other runs come without their hosts and regions. */
int perun_hdf5_read(struct perun_tree *tree, const char *path, const char *only_run,
                    struct perun_item **root, struct error *err);

/* Makes a file anew. */
int perun_hdf5_write(struct perun_tree *tree, const struct perun_item *root, const char *path,
                     struct error *err);

/* As libhdf5 has to seek, a finished copy goes to the path, or if that is NULL to standard output.
 */
int perun_hdf5_pour(struct perun_tree *tree, const struct perun_item *root, const char *path,
                    struct error *err);

/* Lays the items over those of a file, and keeps whatever else it holds. */
int perun_hdf5_merge(struct perun_tree *tree, const struct perun_item *root, const char *path,
                     struct error *err);
