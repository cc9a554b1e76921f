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
