/* Files as a process sees them, which may be from within a container, and may have ended. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#define VIEW_DEPTH 4

/* One of its threads, and then its ancestors; 0 where there are no more. */
struct view {
    pid_t ids[VIEW_DEPTH];
};

/* A regular file, with that inode unless it is 0; else -1. */
int view_open(const struct view *view, const char *path, uint64_t inode, struct stat *status);
