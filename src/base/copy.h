/* A file's bytes to a descriptor of any kind. */
#pragma once

int copy_file(const char *path, int to);
