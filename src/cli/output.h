/* The files that a user names for a command's output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether both name one plain file. Either may be NULL. */
bool output_is_input(const char *output, const char *input);

/* Closes what fopen gave, which may be NULL. A negated errno unless all was written. */
int output_close(FILE *out);
