/* A /proc file of many lines, kept open between readings. */
#pragma once

#include "base/sysroot.h"

struct proc_file {
    int fd;
    char *text;
    size_t size;
};

/* The name is relative to /proc. Close it even after a failure. */
int proc_file_open(struct proc_file *file, const struct sysroot *root, const char *name,
                   struct error *err);

/* The text now, or an empty one. It stays valid until the next call. */
const char *proc_file_read(struct proc_file *file);

void proc_file_close(struct proc_file *file);

/* The start of the next line; the text's end after the last. */
const char *proc_file_next_line(const char *line);

/* The number on the first line that begins with the label. */
bool proc_file_field(const char *text, const char *label, uint64_t *value);
