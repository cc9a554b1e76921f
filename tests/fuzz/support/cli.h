/* jobwatt's commands on the files of an input. The part "options" has lines of KEY=VALUE. */
#pragma once

#include "cli/options.h"
#include "support/fuzz.h"

/* Only the command's own options are taken, and no path outside the folder. Clear the result. */
struct config cli_configure(const struct input *input, enum command_bit command);
void cli_set(struct config *config, enum option_id option, const char *value);

/* Checks what was printed since the mark, as that format. */
void cli_check_output(const char *format, size_t mark);

/* Loads the path as "jobwatt report" does, and checks the JSON and the options' format. */
void cli_report(const struct input *input, const char *path);
