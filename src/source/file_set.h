/* Files of one integer each, one per channel, kept open between readings. */
#pragma once

#include "source/source.h"

struct file_set;

/* NULL without memory. */
struct file_set *file_set_create(void);

/* Opens a file, by its real path, as the next reading. */
int file_set_add(struct file_set *set, const char *path);

/* These two fit source_ops, with the set as the state. */
void file_set_read(void *state, struct reading *out);
void file_set_destroy(void *state);
