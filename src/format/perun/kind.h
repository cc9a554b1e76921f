/* Which of perun's files one is, by how it begins. */
#pragma once

#include <stdbool.h>

enum perun_kind {
    PERUN_IS_NONE,
    PERUN_IS_HDF5, /* of any layout */
    PERUN_IS_JSON,
    PERUN_IS_CSV,
    PERUN_IS_TEXT,
    PERUN_IS_BENCH,
    PERUN_IS_PICKLE
};

enum perun_kind perun_kind_of(const char *path);

/* Whether it holds all that perun knows of its runs, in a form that we read. */
static inline bool perun_is_whole(enum perun_kind kind)
{
    return kind == PERUN_IS_HDF5 || kind == PERUN_IS_JSON;
}
