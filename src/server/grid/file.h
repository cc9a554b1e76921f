/* Intensities from a file, which may grow or be replaced while the server runs. */
#pragma once

#include "format/series_file.h"
#include "server/module.h"

#define GRID_FILE_NAME "file"

struct grid_file {
    const char *path;
    struct series_options options;
    uint64_t version; /* of the file and the day, when it was last stored */
};

/* Stores the file's values if it has changed. Those of times that it no longer has are kept. */
int grid_file_load(struct grid_file *file, struct store *store, struct error *err);
