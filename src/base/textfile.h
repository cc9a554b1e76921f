/* Text files as people save them. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * Reads a whole file or pipe as UTF-8 with "\n" line ends and no byte-order mark, whether it was
 * UTF-8, UTF-16 or Windows-1252. The caller frees *text. Fails with open's errno, -EFBIG past
 * max_bytes, or -EILSEQ if it is not text; the error names the file.
 */
int textfile_read(const char *path, size_t max_bytes, char **text, size_t *length,
                  struct error *err);

#define TEXTFILE_MAX_LINE_BYTES ((size_t)1 << 20)

/* The same, but fails with -E2BIG as soon as a line is longer than that. */
int textfile_read_lines(const char *path, size_t max_bytes, char **text, size_t *length,
                        struct error *err);
