/* Files in the state folder, and tokens. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define TOKEN_BYTES 1024

/* Writes a private file, and waits until it is on the disk. A failure leaves no file. */
int files_write(int folder_fd, const char *name, const char *bytes, size_t length);

/* The caller frees the text. NULL, with errno set, on failure. */
char *files_read(int folder_fd, const char *name, size_t most_bytes);

/* The file holds one word, in whatever form an editor saved it. */
int files_read_token(const char *path, char token[TOKEN_BYTES], struct error *err);

/* Writes a random token, unless the file is there. */
int files_make_token(int folder_fd, const char *name);
