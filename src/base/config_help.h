/* The options' part of a program's --help. */
#pragma once

#include "base/config.h"

/* Prints the flags of one command, a bit of option_spec.commands, with their defaults. */
void config_print_flags(const struct option_spec *specs, size_t count, unsigned command);
