/* The subcommands. Each gets its options and operands, and returns the exit status. */
#pragma once

#include "server/options.h"

int command_serve(const struct config *config, char **operands);
int command_token(const struct config *config, char **operands);
int command_move(const struct config *config, char **operands);
int command_backup(const struct config *config, char **operands);

/* Logs the cause of a failure, and gives the exit status. */
int command_status(int rc, const struct error *err);
