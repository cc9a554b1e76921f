/*
 * The kernel's files, wherever they are mounted. Callers write paths as the kernel documents them
 * ("/sys/class/hwmon/%s/name"); the first part is replaced by the root's folder for it.
 */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/text.h"

struct sysroot {
    const char *sys;
    const char *proc;
    const char *dev;
};

/* This process's own view: /sys, /proc and /dev. */
extern const struct sysroot sysroot_own;

/* The real path, for messages and for calls not offered here. */
int sysroot_path(const struct sysroot *root, char path[PATH_MAX], const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A descriptor for reading, closed on exec, or a negated errno. */
int sysroot_open(const struct sysroot *root, const char *format, ...) PRINTF_LIKE(2, 3);

/* Likewise as a stream, or NULL. */
FILE *sysroot_stream(const struct sysroot *root, const char *format, ...) PRINTF_LIKE(2, 3);
/* As access(2), which also obeys a device cgroup, without waking the device as open(2) would. */
int sysroot_access(const struct sysroot *root, int mode, const char *format, ...) PRINTF_LIKE(3, 4);

/* What fits of a file's text, less final white space. On failure the text is empty. */
int sysroot_read_text(const struct sysroot *root, char *text, size_t size, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* A file that holds one number: decimal, or hexadecimal after "0x". */
int sysroot_read_u64(const struct sysroot *root, uint64_t *value, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets names to a folder's entries that begin with prefix, sorted; empty on failure. */
int sysroot_list(const struct sysroot *root, struct text_list *names, const char *prefix,
                 const char *format, ...) PRINTF_LIKE(4, 5);

/* For files that stay open: one pread from the start. */
int sysroot_open_path(const char *path);
ssize_t sysroot_pread(int fd, char *bytes, size_t count, off_t offset); /* as pread(2) */
ssize_t sysroot_pread_text(int fd, char *text, size_t size);
/* A decimal integer; a negative one comes in two's complement. -ENODATA if there is none. */
int sysroot_pread_integer(int fd, uint64_t *value);
