/* The files of "net collect" and "net diff". */
#pragma once

#include <stdio.h>

#include "channel/snapshot.h"
#include "cli/options.h"

/*
 * From a file of ours or of net-prof's, a text dump, or a sysfs folder. A dump's names are those of
 * --names or, with a warning, those that can be found. Clear the snapshot in any case.
 */
int net_read_snapshot(const char *path, const struct config *config, struct snapshot *snapshot,
                      struct text_list *warnings, struct error *err);

/* Writes to standard output for NULL or "-". A file is replaced whole, or left as it was. */
int net_write_file(const char *path, void (*write)(const void *subject, FILE *out),
                   const void *subject, struct error *err);

/* Fits net_write_file. */
void net_write_snapshot(const void *snapshot, FILE *out);
