/* The dashboards' files, which cmake/WebFiles.cmake builds into the program. */
#pragma once

#include <stddef.h>

struct web_file {
    const char *name, *hash;
    const char *bytes;
    size_t size;
    const char *gzipped;
    size_t gzipped_size; /* 0 if there is no such form */
};

extern const struct web_file web_files[]; /* end with one that has no name */
