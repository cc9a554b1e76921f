/*
 * How jobwatt and jobwatt-hdf5 pass items to each other. Arrays stay in the scratch file, which
 * both have open. The two are built together, so numbers go as they lie in memory.
 */
#pragma once

#include <stdio.h>

#include "format/perun/tree.h"

#define PERUN_MOST_DEPTH 24

void perun_wire_write(const struct perun_item *item, FILE *out);

/* NULL if the stream ends early. */
struct perun_item *perun_wire_read(struct perun_tree *tree, FILE *in);
