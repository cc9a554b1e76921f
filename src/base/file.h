/* Files and folders. */
#pragma once

/* Writes a file's bytes to a descriptor of any kind. */
int file_copy(const char *path, int to);

/* Makes the folder unless it is there, and those above it, which anyone may enter. */
int file_make_folder(const char *path, unsigned mode);
