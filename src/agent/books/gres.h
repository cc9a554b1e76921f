/* From a scheduler's names for GPUs to the node's own. */
#pragma once

#include "agent/books/hardware.h"

/* The device files of gres.conf, in the order of Slurm's indices; empty if Slurm finds them itself.
 */
int gres_read(const char *path, const char *host, struct text_list *files, struct error *err);

/*
 * Sets held[i] for each of the hardware's GPUs that a list such as "0,2", "0-3" or "GPU-1a2b"
 * names. Indices are Slurm's if there are files. False if an entry names nothing.
 */
bool gres_resolve(const struct hardware *hardware, const struct text_list *files, const char *list,
                  bool *held);
