/* Between an open HDF5 file and a tree. */
#pragma once

#include <hdf5.h>

#include "base/error.h"
#include "format/perun/tree.h"

/* The type of a union perun_value in memory. */
static inline hid_t wide_type(enum perun_type type)
{
    return perun_is_real(type)     ? H5T_NATIVE_DOUBLE
           : perun_is_signed(type) ? H5T_NATIVE_INT64
                                   : H5T_NATIVE_UINT64;
}

/* Items of types that perun never writes are left out. See perun_hdf5_read for only_run. The
 * refusal is filled only if the file passes a limit. */
bool convert_from_file(hid_t file, const char *only_run, struct perun_tree *tree,
                       struct perun_item *root, struct error *refusal);

bool convert_to_file(hid_t file, struct perun_tree *tree, const struct perun_item *root);
