/* From a scheduler's names for GPUs to the node's own. */
#pragma once

#include "agent/books/hardware.h"

#define GRES_FILES_BYTES 1024

/* Starts zeroed. The file may be on a file system that hangs, so a thread reads it. */
struct gres {
    /* The device files, with commas, in the order of Slurm's indices; none if Slurm finds them. */
    char files[GRES_FILES_BYTES];
    char path[PATH_MAX]; /* that they are from */
    bool has_answered;
    struct gres_reader *reader; /* while a reading is under way */
};

/*
 * Starts reading gres.conf, and waits that long; or looks whether the reading under way is done.
 * False until it is. A file that can no longer be read leaves its list. The path may be NULL.
 */
bool gres_refresh(struct gres *gres, const char *path, const char *host, int64_t patience_ns);
void gres_clear(struct gres *gres);

/*
 * Sets held[i] for each of the hardware's GPUs that a list such as "0,2", "0-3" or "GPU-1a2b"
 * names. Indices are Slurm's if there are files. False if an entry names nothing.
 */
bool gres_resolve(const struct hardware *hardware, const char *files, const char *list, bool *held);
